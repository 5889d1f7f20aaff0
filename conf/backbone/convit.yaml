_target_: cil.nets.convit.ConViT
name: convit
size: ${if:${prefers.tiny},16,${by_data:32,224}}
patch: ${if:${prefers.tiny},4,${by_data:4,16}}
heads: ${if:${prefers.tiny},4,12}
head_width: ${if:${prefers.tiny},16,32}
local_blocks: ${if:${prefers.tiny},2,5}  # then one block of class attention
drop_path: 0.1
task_tokens: ${prefers.task_tokens}

"""timm's ConViT (d'Ascoli et al., 2021), whose last block attends from tokens to patches only.

The weights and the function are timm's. The forward pass is ours, to leave out work that
timm repeats for every image, and to serve DyTox's task tokens.
"""

from typing import Any

import torch
import torch.nn.functional as F
from timm.models.convit import ConVit
from torch import Tensor, nn

from cil.nets.net import Backbone, resize
from cil.settings import Count, Share


class ConViT(Backbone):
    """With `task_tokens`, each session adds a token and an embedding, and there is no last norm."""

    offsets: Tensor  # from each patch to each other: across, down and the squared distance

    def __init__(
        self,
        size: Count,
        patch: Count,
        heads: Count,
        head_width: Count,
        local_blocks: Count,
        drop_path: Share,
        task_tokens: bool,
    ) -> None:
        super().__init__()
        model = ConVit(
            img_size=size,
            patch_size=patch,
            embed_dim=head_width,
            num_heads=heads,
            depth=local_blocks + 1,
            local_up_to_layer=local_blocks,
            drop_path_rate=drop_path,
            norm_layer=nn.LayerNorm,
            num_classes=0,
        )
        self.size, self.task_tokens = size, task_tokens
        self.widths = (heads * head_width,) * (local_blocks + 1)
        self.patch_embed, self.pos_embed = model.patch_embed, model.pos_embed
        self.local: Any = nn.ModuleList(model.blocks[:-1])
        self.last: Any = model.blocks[-1]
        first: Any = model.blocks[0]
        offsets = first.attn.get_rel_indices(self.patch_embed.num_patches)[0]
        self.register_buffer("offsets", offsets, persistent=False)
        self.tokens = nn.ParameterList([model.cls_token])
        self.norm = nn.Identity() if task_tokens else model.norm

    @property
    def outputs(self) -> int:
        return len(self.tokens) * self.widths[-1]

    def grow(self) -> None:
        if self.task_tokens:
            self.tokens.append(nn.init.trunc_normal_(torch.empty(self.tokens[0].shape), std=0.02))

    def forward(self, x: Tensor) -> tuple[list[Tensor], Tensor]:
        x = self.patch_embed(resize(x, self.size)) + self.pos_embed
        side, stages = self.patch_embed.grid_size[0], []
        for block in self.local:
            attended = _gated(block.attn, block.norm1(x), self.offsets)
            x = _feed_forward(block, x + block.drop_path(attended))
            stages.append(x.unflatten(1, (side, side)).permute(0, 3, 1, 2))
        tokens, block = torch.cat(list(self.tokens), dim=1), self.last
        attended = _from_tokens(block.attn, block.norm1(tokens), block.norm1(x)).flatten(0, 1)
        x = tokens.repeat(x.shape[0], 1, 1).flatten(0, 1) + block.drop_path(attended)
        features = self.norm(_feed_forward(block, x)).to(tokens.dtype).view(-1, self.outputs)
        return [*stages, features[:, -self.widths[-1] :, None, None]], features


def _feed_forward(block: Any, x: Tensor) -> Tensor:
    return x + block.drop_path(block.mlp(block.norm2(x)))


def _heads(x: Tensor, attention: Any, parts: int) -> Tensor:
    """(batch, tokens, parts · width) as (parts, batch, heads, tokens, head width)."""
    return x.unflatten(2, (parts, attention.num_heads, -1)).permute(2, 0, 3, 1, 4)


def _gated(attention: Any, x: Tensor, offsets: Tensor) -> Tensor:
    """Gated positional self-attention. Its positional half is the same for all images."""
    (q, k), (v,) = _heads(attention.qk(x), attention, 2), _heads(attention.v(x), attention, 1)
    with torch.autocast(x.device.type, enabled=False):  # squared distances need the digits
        gate = attention.gating_param.sigmoid()[:, None, None]
        by_position = gate * attention.pos_proj(offsets).permute(2, 0, 1).softmax(dim=2)
    by_content = (attention.scale * q @ k.mT).softmax(dim=3)
    weights = torch.addcmul(by_position.to(v.dtype), (1 - gate).to(v.dtype), by_content)
    return attention.proj((weights @ v).transpose(1, 2).flatten(2))


def _from_tokens(attention: Any, tokens: Tensor, patches: Tensor) -> Tensor:
    """Each token attends to itself and to the patches, whose keys and values all tokens share."""
    count, width = tokens.shape[1:]
    q, *own = _heads(attention.qkv(tokens), attention, 3).expand(-1, patches.shape[0], -1, -1, -1)
    shared = _heads(F.linear(patches, attention.qkv.weight[width:]), attention, 2)
    k, v = (torch.cat(pair, dim=2) for pair in zip(own, shared, strict=True))
    itself = torch.eye(count, dtype=torch.bool, device=tokens.device)
    visible = F.pad(itself, (0, patches.shape[1]), value=True)
    attended = F.scaled_dot_product_attention(q, k, v, attn_mask=visible)
    return attention.proj(attended.transpose(1, 2).flatten(2))

# A fixed total for sessions of equal size, and a number per class after a large base session.
_target_: cil.memory.Memory
selection: herding
per_class: ${oc.decode:${by_split:null,'\${unless:\${.total},20}'}}
total: ${oc.decode:${by_split:'\${unless:\${.per_class},2000}',null}}

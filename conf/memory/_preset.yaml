# A preset sets the budget, and the method keeps its way of picking.
defaults: [herding, _self_]

selection: ${prefers.selection}

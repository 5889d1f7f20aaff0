# All classes in one session, in the data set's own order.
base: null
step: 1
order: null

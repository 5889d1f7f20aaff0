base: 2
step: 2
order: 1993

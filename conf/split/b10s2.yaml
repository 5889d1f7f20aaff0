base: 10
step: 2
order: 1993

base: 50
step: 2
order: 1993

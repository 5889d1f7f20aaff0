base: 10
step: 10
order: 1993

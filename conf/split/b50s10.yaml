base: 50
step: 10
order: 1993

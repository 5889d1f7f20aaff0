base: 50
step: 5
order: 1993

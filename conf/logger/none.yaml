# No tracking service: nothing leaves the machine.

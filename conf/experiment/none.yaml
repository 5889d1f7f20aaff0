# No preset: the method's published protocol, at full size.

# @package _global_
# No preset: the method's published protocol, at full size.

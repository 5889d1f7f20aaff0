"""Timings. `make bench` runs `training` and `commands`."""

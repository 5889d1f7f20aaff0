"""Sweeps: from a grid of settings to queued jobs, and what became of them."""

"""Who hears about a run as it goes: the terminal, the log and W&B."""

"""Data sets, their division into sessions, and batches."""

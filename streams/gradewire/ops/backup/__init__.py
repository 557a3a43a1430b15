"""Backups of a whole installation: its rows, the input that is not yet rated, and its tokens."""

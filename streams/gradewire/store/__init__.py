"""The tables in Redis."""

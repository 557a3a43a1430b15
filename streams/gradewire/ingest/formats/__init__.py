"""Reads files of results. `reading` is the entry point, and `items` defines what the readers yield."""

"""A pool's stored tables, and how each is read and written."""

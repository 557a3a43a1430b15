"""Reads results from files and sends them to pools, in the running service or in memory."""

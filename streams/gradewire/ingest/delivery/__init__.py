"""Sends files and events to pools, and reports the outcome of each event."""

"""The engine: timelines, duplicates, corrections and lists. It is the same for every system."""

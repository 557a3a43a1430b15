"""Takes files and events to a pool, and tells what became of each."""

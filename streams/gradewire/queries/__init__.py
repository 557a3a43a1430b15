"""The one way to read a pool, for the commands and the web alike."""

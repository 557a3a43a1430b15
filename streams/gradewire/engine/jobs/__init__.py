"""The work that is too large for the record that causes it, and is done in bounded steps between records."""

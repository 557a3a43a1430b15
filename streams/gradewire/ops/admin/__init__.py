"""What an operator does to a running service: look at it, mend it, and rebuild it."""

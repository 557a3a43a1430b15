"""What goes in and what comes out: the models, their limits and their parsing."""

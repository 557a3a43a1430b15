"""Reads the files that scorers and arbiters have. `reading` is the way in, and `items` what comes out."""

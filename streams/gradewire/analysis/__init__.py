"""Questions about a pool: how well its grades predict, and what a result would do."""

"""Takes results from files to a pool, in the service or in memory."""

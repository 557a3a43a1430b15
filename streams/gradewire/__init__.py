"""Live ratings that stay exact under duplicates, late results, corrections and crashes."""

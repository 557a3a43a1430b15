"""Files from chess arbiters and sites: TRF and PGN."""

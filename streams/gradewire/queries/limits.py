"""Bounds on the work of one query. docs/api.md lists them."""

PAGE_ROWS = 1_000
SCANNED_ROWS = 20_000
SEARCH_MATCHES = 2_000
NAMESAKES = 50  # A word in the names of more players than this identifies none of them.
LINE_UPS = 200
LINE_UP_PLAYERS = 2_000  # Over all the line-ups of one call.
SPLIT_PLAYERS = 16

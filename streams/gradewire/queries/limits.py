"""Bounds on the work of one query. docs/api.md lists them."""

PAGE_ROWS = 1_000
SCANNED_ROWS = 20_000
SEARCH_MATCHES = 2_000
LINE_UPS = 200
LINE_UP_PLAYERS = 2_000  # Over all the line-ups of one call.
SPLIT_PLAYERS = 16
OPPONENTS = 20  # In one row of a history.
CLUB_ROWS = 2_000  # A page's menu of clubs comes from this many leading players.
SEARCHED_LIST_ROWS = 100_000
SCANNED_POOLS = 1_000
UNCOUNTED_RESULTS = 50  # Beside one page of a history.
CHART_DAYS = 730  # A chart has a point for each of this many days of play, and one a month before them.
CHART_POINTS = 1_000
COMPARED_ROWS = 100_000  # Of each of two players' histories, in one search for their meetings.
MEETINGS = 2_000
CLUB_MEMBERS = 100_000
RESULTS_PAGE_PLAYERS = 10_000  # Over all the results of one page. One result may have as many.

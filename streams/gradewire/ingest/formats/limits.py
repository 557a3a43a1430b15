"""The limits on what a file may hold. docs/files.md lists them."""

LINE_CHARS = 1_000_000
DOCUMENT_CHARS = 32_000_000  # USEBIO, PBN and TRF, which are read whole.
XML_DEPTH = 50
XML_ELEMENTS = 1_000_000
FREELY_UNPACKED_BYTES = 32_000_000
UNPACKED_RATIO = 500
WORKBOOK_BYTES = 100_000_000
WORKBOOK_UNPACKED_BYTES = 500_000_000
WORKBOOK_TABLES_BYTES = 50_000_000
ODS_CELLS = 20_000_000
SHEET_COLUMNS = 1_000
SHEET_ROWS = 1_048_576
EMPTY_LINES = 1_100_000  # A spreadsheet may save every one of its 1,048,576 rows.
BAD_LINES = 100_000
SAMPLE_ROWS = 2_000  # A sheet's reading is checked against this many of its first rows.
TITLE_ROWS = 50
CELL_LINES = 50
LOOK_AHEAD_ROWS = 100_000  # To settle the order of dates, or to find each game's other row.
GROUPED_ROWS = 1_000_000  # In a sheet whose rows make sessions or matches together.
PGN_TAGS = 200
PGN_MOVE_LINES = 1_000
LOCK_SECONDS = 30.0
TABLES = 2_500
KEPT_ITEMS = 250_000  # An upload with no more records than this is parsed once for each request.
COMPARED_EVENTS = 2_000_000  # In a file for a pool that has results, since the file is then held in memory.

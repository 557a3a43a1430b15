"""The limits on what a pool accepts. docs/events.md lists them."""

RECORD_BYTES = 900_000  # Leaves room for a rejection's headers under Kafka's default of 1 MB.
TEXT_CHARS = 256
REASON_CHARS = 1_000
PAIRS = 5_000
SIDES = 1_000
SIDE_PLAYERS = 100
MATCH_PLAYERS = 10_000
BOARDS = 1_000
POOLS = 100_000
EVENTS = 4_000_000_000  # In one pool. An arrival number is stored in four bytes.
GRADE = 1_000_000
ADVANTAGE = 10_000
WEIGHT = 100
ATTRIBUTES = 20  # On one result.
ATTRIBUTE_NAME_CHARS = 64
PLAYED = 1_000_000_000
SEQUENCE = 2_000_000_000
REVISION = 2**53 - 1
RUNNING_SESSIONS = 1_000
POOL_EVENTS = 1_000
PLAYER_EVENTS = 10_000
MERGED_IDS = 1_000
RESEND_PLAYERS = 1_000
EARLIER_REVISIONS = 20
NOTICE_DIFFERENCES = 250
LISTS_AT_ONCE = 120
YEARS_AHEAD = 5
SEASONS = 1_000
AFFECTED_ROWS = 1_000  # The affected rows that are recorded for one void, exclusion or merge.
VOIDS_IN_HISTORY = 50  # For one player.
KEEP_DAYS = 100_000
OUTCOME_PAGES = 10_000  # In one pool. A page holds the outcomes of up to 1,024 events of one delivery.

MAPPING_CHARS = 8_000  # The JSON that says how to read one layout of spreadsheet.
MAPPINGS = 50  # In one pool. A new mapping beyond this replaces the oldest.

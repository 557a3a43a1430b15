"""The API's limits. docs/api.md lists them."""

PLAYERS_A_CALL = 200
PAIRS_A_CALL = 200
OFFSET = 2_000_000_000

REDIS_SECONDS = 2.0
PATIENCE_SECONDS = 10.0  # How long a read retries while its pool keeps changing.

BODY_BYTES = 8_000_000
EVENTS = 10_000
WAIT_SECONDS = 30
WAITING_BYTES = 3_000_000  # The total size of the large wait=true bodies in progress.
SMALL_BODY_BYTES = 20_000  # A body up to this size, such as a live game's, is never turned away.

STREAMS = 1_000
STREAM_BYTES = 32_000_000  # The latest updates, which all streams share.
STREAM_REPLAY = 2_000_000  # A stream that is more offsets behind than this starts from a new snapshot.
STALLED_SECONDS = 60

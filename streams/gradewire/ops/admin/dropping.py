"""Drops one partition's tables from Redis atomically. Its worker then restores them from the changelog."""

from itertools import chain

from gradewire.settings import Home
from gradewire.store.connection import Connection
from gradewire.store.keys import Keys

_SCAN_KEYS = 10_000

# The drop is atomic, because a worker that saw only some keys vanish would rate on incomplete tables. KEYS[1]
# is the set of pools. ARGV[1] is its size when the keys were listed: if a pool has been added since, the
# script returns 0 and the keys are listed again.
_DROP_SCRIPT = """#!lua flags=allow-oom
if redis.call('SCARD', KEYS[1]) ~= tonumber(ARGV[1]) then return 0 end
for _, key in ipairs(KEYS) do redis.call('UNLINK', key) end
return 1
"""


def drop_tables(redis: Connection, prefix: str, home: Home) -> None:
    keys = Keys(prefix, home)
    with redis.node(keys.state) as server:  # The scan also finds pools that a damaged set has lost.
        found = set(server.scan_iter(keys.state.removesuffix("state") + "*", _SCAN_KEYS))
    while True:
        pools = [pool.decode() for pool in redis.call(keys.state, "SMEMBERS", keys.pools)]
        named = [keys.pools, keys.state, keys.staged, *found, *chain.from_iterable(map(keys.of_pool, pools))]
        if redis.call(keys.state, "EVAL", _DROP_SCRIPT, len(named), *named, len(pools)):
            return

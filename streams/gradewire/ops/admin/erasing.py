"""Removes one partition's tables in one step. Its owner then restores them from the changelog."""

from itertools import chain

from gradewire.settings import Home
from gradewire.store.connection import Connection
from gradewire.store.keys import Keys

_SCAN_KEYS = 10_000

# An owner that saw only some of its keys go would rate on tables with holes in them.
# KEYS[1] is the set of pools, and ARGV[1] how many it held when the other keys were listed.
_ERASE = """#!lua flags=allow-oom
if redis.call('SCARD', KEYS[1]) ~= tonumber(ARGV[1]) then return 0 end
for _, key in ipairs(KEYS) do redis.call('UNLINK', key) end
return 1
"""


def erase(redis: Connection, prefix: str, home: Home) -> None:
    keys = Keys(prefix, home)
    with redis.node(keys.state) as server:  # Finds those of a pool that a damaged set no longer lists.
        found = set(server.scan_iter(keys.state.removesuffix("state") + "*", _SCAN_KEYS))
    while True:
        pools = [pool.decode() for pool in redis.call(keys.state, "SMEMBERS", keys.pools)]
        named = [keys.pools, keys.state, keys.staged, *found, *chain.from_iterable(map(keys.of_pool, pools))]
        if redis.call(keys.state, "EVAL", _ERASE, len(named), *named, len(pools)):
            return

"""Java's default partitioner, which Kafka's own tools expect."""

from struct import unpack_from

_MIX = 0x5BD1E995
_WORD = 0xFFFFFFFF


def partition_for(key: bytes, partitions: int) -> int:
    """Murmur2, taken a word at a time: aiokafka's goes byte by byte, and every new player needs one."""
    size = len(key)
    state = 0x9747B28C ^ size
    for word in unpack_from(f"<{size >> 2}I", key):
        word = word * _MIX & _WORD
        state = (state * _MIX ^ (word ^ word >> 24) * _MIX) & _WORD
    if size & 3:
        state = (state ^ int.from_bytes(key[size & ~3 :], "little")) * _MIX & _WORD
    state = (state ^ state >> 13) * _MIX & _WORD
    return int((state ^ state >> 15) & 0x7FFFFFFF) % partitions

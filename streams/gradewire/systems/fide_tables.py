"""The two tables of the FIDE Rating Regulations, section 8.1."""

from bisect import bisect_left
from math import inf

from gradewire.systems.rounding import half_away, half_up

# fmt: off
# 8.1.1: the rating difference dp for a fractional score p. Under 0.50 it is the negative of that for 1 - p.
_DP = {
    1.00: 800,   0.83: 273,   0.66: 117,
    0.99: 677,   0.82: 262,   0.65: 110,
    0.98: 589,   0.81: 251,   0.64: 102,
    0.97: 538,   0.80: 240,   0.63: 95,
    0.96: 501,   0.79: 230,   0.62: 87,
    0.95: 470,   0.78: 220,   0.61: 80,
    0.94: 444,   0.77: 211,   0.60: 72,
    0.93: 422,   0.76: 202,   0.59: 65,
    0.92: 401,   0.75: 193,   0.58: 57,
    0.91: 383,   0.74: 184,   0.57: 50,
    0.90: 366,   0.73: 175,   0.56: 43,
    0.89: 351,   0.72: 166,   0.55: 36,
    0.88: 336,   0.71: 158,   0.54: 29,
    0.87: 322,   0.70: 149,   0.53: 21,
    0.86: 309,   0.69: 141,   0.52: 14,
    0.85: 296,   0.68: 133,   0.51: 7,
    0.84: 284,   0.67: 125,   0.50: 0,
}

# 8.1.2: the higher-rated player's scoring probability for a rating difference. Over 735 it is 1.
_EXPECTANCY = {
    (0, 3): 0.50,     (92, 98): 0.63,     (198, 206): 0.76,   (345, 357): 0.89,
    (4, 10): 0.51,    (99, 106): 0.64,    (207, 215): 0.77,   (358, 374): 0.90,
    (11, 17): 0.52,   (107, 113): 0.65,   (216, 225): 0.78,   (375, 391): 0.91,
    (18, 25): 0.53,   (114, 121): 0.66,   (226, 235): 0.79,   (392, 411): 0.92,
    (26, 32): 0.54,   (122, 129): 0.67,   (236, 245): 0.80,   (412, 432): 0.93,
    (33, 39): 0.55,   (130, 137): 0.68,   (246, 256): 0.81,   (433, 456): 0.94,
    (40, 46): 0.56,   (138, 145): 0.69,   (257, 267): 0.82,   (457, 484): 0.95,
    (47, 53): 0.57,   (146, 153): 0.70,   (268, 278): 0.83,   (485, 517): 0.96,
    (54, 61): 0.58,   (154, 162): 0.71,   (279, 290): 0.84,   (518, 559): 0.97,
    (62, 68): 0.59,   (163, 170): 0.72,   (291, 302): 0.85,   (560, 619): 0.98,
    (69, 76): 0.60,   (171, 179): 0.73,   (303, 315): 0.86,   (620, 735): 0.99,
    (77, 83): 0.61,   (180, 188): 0.74,   (316, 328): 0.87,
    (84, 91): 0.62,   (189, 197): 0.75,   (329, 344): 0.88,
}
# fmt: on

_ROW_ENDS = sorted(end for _, end in _EXPECTANCY)
_HIGHER = [*sorted(_EXPECTANCY.values()), 1.0]
_LOWER = [half_up(1 - chance, 2) for chance in _HIGHER]


def expectancy(gap: float, cap: float = inf) -> float:
    """Return the expected score for a lead of `gap`, which is rounded to a point and limited to `cap`."""
    row = bisect_left(_ROW_ENDS, half_away(min(abs(gap), cap)))
    return _HIGHER[row] if gap >= 0 else _LOWER[row]


def dp(fraction: float) -> int:
    """Return the rating difference for a score from 0 to 1, which is rounded half up to two places."""
    p = half_up(max(0, min(1, fraction)), 2)
    return _DP[p] if p >= 0.5 else -_DP[half_up(1 - p, 2)]

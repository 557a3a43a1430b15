"""Figures that FIDE and the Four Nations Chess League have published."""


def results(text):
    """Opponents' ratings, each followed by + for a win, = for a draw or - for a loss."""
    return [(int(game[:-1]), {"+": 1, "=": 0.5, "-": 0}[game[-1]]) for game in text.split()]


# FIDE's calculation for a player rated 2813, on the list of December 2025: 2810.
FROM_2813 = results("1787+ 2025+ 2310+ 2400+ 2505=")

# FIDE's calculation for a player rated 2054 and born in 2003, on the list of October 2026: 2146.
# Each event has its first day, its change and its games.
FROM_2054 = [
    ("2026-08-21", 24.48, "2406- 1908+ 2220+ 2216- 2204= 2189+ 2223- 2221="),
    ("2026-08-29", 19.38, "2350- 1928- 2085+ 1993+ 1931+ 2055= 2454= 1861+"),
    ("2026-09-05", 39.78, "2217+ 1743+ 1947+ 2266= 2189= 2186+"),
    ("2026-09-13", 13.43, "1654+ 2283- 1822+ 2251- 1884+ 2215= 2210= 1872+"),
    ("2026-09-20", -4.59, "1654+ 2247+ 2308- 2168- 1810- 1747+ 1852+ 1875= 1654+"),
]

# A first FIDE rating: 1922.
FIRST_RATING = results("1902= 1877= 1884+ 2012- 1832+")

# The league's table of 2001. By games and score, the opponents' average that gives a performance of 2000.
AVERAGE_FOR_2000 = {
    4: {0.5: 2322, 1: 2193, 1.5: 2087},
    5: {0.5: 2366, 1: 2240, 1.5: 2149, 2: 2072},
    6: {0.5: 2401, 1: 2273, 1.5: 2193, 2: 2125, 2.5: 2057},
    7: {0.5: 2422, 1: 2309, 1.5: 2230, 2: 2158, 2.5: 2102, 3: 2050},
    8: {1: 2322, 1.5: 2251, 2: 2193, 2.5: 2141, 3: 2087, 3.5: 2043},
    9: {1: 2351, 1.5: 2273, 2: 2220, 2.5: 2166, 3: 2125, 3.5: 2080, 4: 2043},
    10: {1: 2366, 1.5: 2296, 2: 2240, 2.5: 2193, 3: 2149, 3.5: 2110, 4: 2072, 4.5: 2036},
    11: {1.5: 2309, 2: 2262, 2.5: 2211, 3: 2175, 3.5: 2133, 4: 2102, 4.5: 2065, 5: 2036},
}

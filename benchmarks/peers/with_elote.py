"""Reads a file of games into the elote library, and prints every rating as JSON."""

import json
import sys
from collections import defaultdict

from elote import EloCompetitor

players = defaultdict(lambda: EloCompetitor(initial_rating=1500, k_factor=32))
with open(sys.argv[1]) as lines:
    for line in lines:
        game = json.loads(line)
        a, b, score = players[game["player_a"]], players[game["player_b"]], game["score"]
        if score == 1:
            a.beat(b)
        elif score == 0:
            b.beat(a)
        else:
            a.tied(b)
print(json.dumps([{"player": name, "grade": player.rating} for name, player in players.items()]))

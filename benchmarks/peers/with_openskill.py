"""Rates a sheet of matches with openskill, and prints each player's mu as JSON."""

import csv
import json
import sys
from collections import defaultdict

from openskill.models import PlackettLuce


def rate(matches):
    """Each match is its teams and their places."""
    model = PlackettLuce()
    ratings = defaultdict(model.rating)
    for teams, places in matches:
        rated = model.rate([[ratings[player] for player in team] for team in teams], ranks=list(places))
        for team, new in zip(teams, rated, strict=True):
            ratings.update(zip(team, new, strict=True))
    return ratings


def read(path):
    """Each row, with its teams and their places."""
    with open(path, newline="") as file:
        for row in csv.DictReader(file):
            teams = [team.split("+") for team in row["teams"].split("|")]
            yield row, teams, [int(place) for place in row["ranks"].split("|")]


if __name__ == "__main__":
    found = rate(match[1:] for match in read(sys.argv[1]))
    json.dump([{"player": player, "mu": rating.mu} for player, rating in found.items()], sys.stdout)

"""The rule and the output that the Python peers share."""

NEWCOMER = [1500.0, 0, 1500.0]  # Grade, games and peak.


def rate(game, a, b, version):
    """Both players' new states, and the topic's ending, key and value of each update."""
    expected = 1 / (1 + 10 ** ((b[0] - a[0]) / 400))
    new_a, updates_a = _move(game, game["player_a"], a, b, game["score"], expected, version)
    new_b, updates_b = _move(game, game["player_b"], b, a, 1 - game["score"], 1 - expected, version)
    return new_a, new_b, updates_a + updates_b


def _move(game, player, was, opponent, score, expected, version):
    k = 16 if was[0] >= 2400 else 32
    grade, played = was[0] + k * (score - expected), was[1] + 1
    peak, key = max(grade, was[2]), f"{game['pool']}/{player}"
    details = {"expected": expected, "k": k, "score": score, "opponent_grade": opponent[0], "peak": peak}
    status = "official" if played >= 20 else "provisional"
    if played < 20:
        details["provisional"] = f"{played} of 20 games"
    value = {
        "pool": game["pool"],
        "player": player,
        "system": "elo",
        "status": status,
        "grade": grade,
        "previous": was[0],
        "played": played,
        "at": game["played_at"],
        "version": version,
        "cause": {"type": "game", "id": game["id"]},
        "details": details,
    }
    return [grade, played, peak], [(status, key, value)] + [("provisional", key, None)] * (played == 20)

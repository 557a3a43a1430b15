"""One rating period of Glicko-2, in the steps of Glickman's "Example of the Glicko-2 system"."""

from collections.abc import Iterable
from math import exp, log, pi, sqrt

from gradewire.systems.curves import POINTS_PER_LOG_ODDS, logistic

SCALE = POINTS_PER_LOG_ODDS

_TOLERANCE = 1e-6
_MOST_STEPS = 100
_LEAST_INFORMATION = 1e-12  # A certain result carries no information, which would make the variance infinite.


def trust(deviation: float) -> float:
    """Glickman's g: the share of a gap that counts when ratings are this uncertain."""
    return 1 / sqrt(1 + 3 * (deviation / SCALE / pi) ** 2)


def grown(deviation: float, volatility: float, periods: float) -> float:
    return sqrt(deviation**2 + periods * (volatility * SCALE) ** 2)


def rate_period(
    deviation: float,
    volatility: float,
    games: Iterable[tuple[float, float, float]],
    tau: float,
    periods: float = 1,
    max_volatility: float = 1,
) -> tuple[float, float, float]:
    """Return the change of rating, the new deviation and the new volatility.

    Each game is the player's lead, the opponent's deviation and the player's score.
    """
    information = surprise = 0.0
    for lead, opponent_deviation, score in games:  # Steps 3 and 4
        g = trust(opponent_deviation)
        expected = logistic(g * lead)
        information += g * g * expected * (1 - expected)
        surprise += g * (score - expected)
    variance = 1 / max(information, _LEAST_INFORMATION)
    volatility = _volatility(volatility, (deviation / SCALE) ** 2 + variance, variance * surprise, tau)
    volatility = min(volatility, max_volatility)
    phi = grown(deviation, volatility, periods) / SCALE  # Step 6
    phi_squared = 1 / (1 / phi**2 + information)  # Step 7
    return SCALE * phi_squared * surprise, SCALE * sqrt(phi_squared), volatility


def _volatility(volatility: float, spread: float, delta: float, tau: float) -> float:
    """Step 5, by the Illinois method. `spread` is φ² + v."""
    start, excess, tau_squared = 2 * log(volatility), delta * delta - spread, tau * tau

    def f(x: float) -> float:
        e = exp(x)
        return e * (excess - e) / (2 * (spread + e) ** 2) - (x - start) / tau_squared

    # With tau at most 2, f(start - tau) is positive, so Glickman's search for B ends at its first step.
    a, b = start, log(excess) if excess > 0 else start - tau
    f_a, f_b = f(a), f(b)
    for _ in range(_MOST_STEPS):
        if abs(b - a) <= _TOLERANCE or f_a == f_b:
            break
        c = a + (a - b) * f_a / (f_b - f_a)
        f_c = f(c)
        if f_c * f_b <= 0:
            a, f_a = b, f_b
        else:
            f_a /= 2
        b, f_b = c, f_c
    return exp(a / 2)

"""How sure a mean score is, and whether two of them differ. Cases are the units, never repeats."""

import math
from collections.abc import Sequence
from statistics import NormalDist, fmean

_MISS = 0.05
_Z = NormalDist().inv_cdf(1 - _MISS / 2)


def interval(scores: Sequence[float]) -> tuple[float, float]:
    """At 95%. Student's t, or Wilson's for scores that only pass or fail, or never vary."""
    count, mean, distinct = len(scores), fmean(scores), set(scores)
    if distinct <= {0, 1} or len(distinct) == 1:
        scale = 1 + _Z**2 / count
        centre = (mean + _Z**2 / (2 * count)) / scale
        reach = _Z * math.sqrt(mean * (1 - mean) / count + (_Z / (2 * count)) ** 2) / scale
    else:
        centre, reach = mean, _critical_t(count - 1) * _standard_error(scores)
    return max(0, min(mean, centre - reach)), min(1, max(mean, centre + reach))


def paired_p_value(before: Sequence[float], after: Sequence[float]) -> float:
    """Two-sided. The paired t-test, or where all changes are of one size, the exact sign test.

    For scores that only pass or fail, that is McNemar's exact test.
    """
    changes = [round(new - old, 12) for old, new in zip(before, after, strict=True)]
    sizes = {abs(change) for change in changes if change}
    if len(sizes) > 1:
        return _t_tails(abs(fmean(changes)) / _standard_error(changes), len(changes) - 1)
    up, down = sum(change > 0 for change in changes), sum(change < 0 for change in changes)
    count = up + down
    ways = (_log_choices(count, k) - count * math.log(2) for k in range(min(up, down) + 1))
    return min(1, 2 * math.fsum(map(math.exp, ways)))


def _log_choices(n: int, k: int) -> float:
    return math.lgamma(n + 1) - math.lgamma(k + 1) - math.lgamma(n - k + 1)


def _standard_error(values: Sequence[float]) -> float:
    count, mean = len(values), fmean(values)
    return math.sqrt(math.fsum((value - mean) ** 2 for value in values) / (count - 1) / count)


def _t_tails(t: float, freedom: int) -> float:
    """The chance of a larger |t|, by the finite series that a whole number of degrees allows."""
    angle = math.atan(t / math.sqrt(freedom))
    is_odd, cosine = freedom % 2, math.cos(angle)
    total, term = 0.0, cosine if is_odd else 1.0
    for k in range(is_odd, freedom, 2):
        total += term
        term *= cosine**2 * (k + 1) / (k + 2)
    inside = math.sin(angle) * total
    return max(0, 1 - (2 / math.pi * (angle + inside) if is_odd else inside))


def _critical_t(freedom: int) -> float:
    low, high = _Z, 13.0
    for _ in range(36):
        middle = (low + high) / 2
        low, high = (middle, high) if _t_tails(middle, freedom) > _MISS else (low, middle)
    return high

"""Means over seeds, and differences paired by seed."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cache
from statistics import fmean, stdev

CONFIDENCE = 0.95


@dataclass(frozen=True)
class Summary:
    mean: float
    std: float | None
    """The sample standard deviation. One value has none."""
    count: int

    @classmethod
    def of(cls, values: Sequence[float]) -> Summary:
        return cls(fmean(values), stdev(values) if len(values) > 1 else None, len(values))


@dataclass(frozen=True)
class Difference:
    """A mean difference, with its 95% interval where there are two pairs or more."""

    mean: float
    low: float | None
    high: float | None
    pairs: int
    verdict: str

    @classmethod
    def of(cls, differences: Sequence[float]) -> Difference:
        summary = Summary.of(differences)
        if summary.std is None:
            return cls(summary.mean, None, None, 1, "one seed cannot tell")
        margin = critical_t(summary.count - 1) * summary.std / math.sqrt(summary.count)
        low, high = summary.mean - margin, summary.mean + margin
        verdict = "higher" if low > 0 else "lower" if high < 0 else "within noise"
        return cls(summary.mean, low, high, summary.count, verdict)


@cache
def critical_t(freedom: int) -> float:
    """The t for which Student's distribution has 95% of its mass between -t and t."""
    low, high = 0.0, math.pi / 2
    for _ in range(60):
        middle = (low + high) / 2
        low, high = (middle, high) if _central_mass(middle, freedom) < CONFIDENCE else (low, middle)
    return math.sqrt(freedom) * math.tan(low)


def _central_mass(angle: float, freedom: int) -> float:
    """With t = sqrt(freedom) tan(angle), the density is proportional to cos(angle) ** (freedom - 1)."""
    return _cosine_integral(angle, freedom - 1) / _cosine_integral(math.pi / 2, freedom - 1)


def _cosine_integral(angle: float, power: int) -> float:
    """Of cos ** power from 0 to `angle`, by the reduction formula."""
    total = math.sin(angle) if power % 2 else angle
    for n in range(2 + power % 2, power + 1, 2):
        total = (math.cos(angle) ** (n - 1) * math.sin(angle) + (n - 1) * total) / n
    return total

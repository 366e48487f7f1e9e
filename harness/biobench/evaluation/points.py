"""The operating points at which figures are given."""

import re
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from decimal import Decimal

from biobench.core.errors import InputError

FPIR_TARGETS = (0.1, 0.01)
_ALWAYS_NAMED = 3  # powers of ten, which are null in a result if they are out of reach
_MOST_TARGETS = 50


@dataclass(frozen=True)
class OperatingPoints:
    """The false match rates (FMR) at which figures are given, and the prior of minDCF.

    Args:
        fmr: The rates. By default, each power of ten that the trials can reach.
        prior: The share of genuine trials that the minimum detection cost (minDCF) assumes.

    Examples:
        >>> biobench.OperatingPoints(fmr=(0.05, 0.001))
        OperatingPoints(fmr=(0.05, 0.001), prior=0.01)
    """

    fmr: tuple[float, ...] = ()
    prior: float = 0.01

    @classmethod
    def of(
        cls, fmr: str | float | Iterable[float] | None = None, prior: float = 0.01
    ) -> OperatingPoints:
        """Check and sort what a user gave.

        Args:
            fmr: A rate, several, or text with commas between them.
            prior: The share of genuine trials that minDCF assumes.

        Examples:
            >>> biobench.OperatingPoints.of("1e-4,1e-2").fmr
            (0.01, 0.0001)
        """
        if isinstance(fmr, str):
            given: Sequence[object] = fmr.split(",")
        else:
            given = [] if fmr is None else [*fmr] if isinstance(fmr, Iterable) else [fmr]
        if len(given) > _MOST_TARGETS:
            raise InputError(f"fmr: give at most {_MOST_TARGETS} rates")
        rates = {_rate("fmr", each) for each in given}
        return cls(tuple(sorted(rates, reverse=True)), _rate("prior", prior))

    def targets(self, impostors: int, headline: str = "") -> list[float]:
        """Return the rates to report, from the highest to the lowest.

        Args:
            impostors: How many impostor trials there are.
            headline: The figure to rank by. If it names a rate, that is added.
        """
        powers = range(1, max(_ALWAYS_NAMED, len(str(impostors)) - 1) + 1)
        chosen = self.fmr or [float(f"1e-{power}") for power in powers]
        named = re.findall(r"_at_fmr_(0\.\d+)", headline)
        return sorted({*chosen, *map(float, named)}, reverse=True)


def written(rate: float) -> str:
    """Without an exponent, as in the names of figures."""
    return f"{Decimal(str(rate)):f}"


def _rate(name: str, value: object) -> float:
    try:
        rate = float(str(value))
    except ValueError:
        rate = 0
    if not 1e-15 <= rate < 1:
        raise InputError(f"{name}={value}: give a fraction between 0 and 1, such as 0.01 or 1e-4")
    return rate

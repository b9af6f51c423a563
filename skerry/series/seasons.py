"""The seasons of a series, from its calendar and from its training rows."""

import numpy as np

from skerry_common.arrays import Doubles
from skerry_common.genome.genomes import MAX_DELAY

_CALENDAR = 1, 7, 365.25  # In days.
_FEWEST_CYCLES = 2.5
_MOST_SEASONS = 3


def find_seasons(pieces: list[Doubles], days_a_step: float) -> list[int]:
    """In steps. `pieces` are the training values of each series, without gaps."""
    most = min(MAX_DELAY, int(max(map(len, pieces)) / _FEWEST_CYCLES))
    found = calendar_seasons(days_a_step)
    levels = [piece - np.linspace(*_ends(piece), len(piece)) for piece in pieces if len(piece) > 3]
    found += _peak([np.diff(piece) for piece in levels], most) + _peak(levels, most)
    seasons: list[int] = []
    for season in found:
        if 2 <= season <= most and all(abs(season - other) > 0.05 * other for other in seasons):
            seasons.append(season)
    return seasons[:_MOST_SEASONS]


def calendar_seasons(days_a_step: float) -> list[int]:
    found = [round(days / days_a_step) for days in _CALENDAR] if days_a_step else []
    # A year of 364 days keeps the day of the week.
    return [364 if season == 365 else season for season in found if season > 1]


def _ends(values: Doubles) -> tuple[float, float]:
    """Of the line through the means of the two halves."""
    early, late = (float(half.mean()) for half in np.array_split(values, 2))
    return 1.5 * early - 0.5 * late, 1.5 * late - 0.5 * early


def _peak(pieces: list[Doubles], most: int) -> list[int]:
    """The first lag at which the autocorrelation comes back about as high as it ever does."""
    products = np.zeros(most + 2)
    for piece in pieces:
        size = 1 << (len(piece) + most + 2).bit_length()
        power = np.abs(np.fft.rfft(piece - piece.mean(), size)) ** 2
        products += np.fft.irfft(power)[: most + 2]
    if not products[0] > 0:
        return []
    correlation = products / products[0]
    middle = correlation[1:-1]
    chance = max(0.15, 5 / np.sqrt(sum(map(len, pieces))))
    peaks = (middle > correlation[:-2]) & (middle >= correlation[2:]) & (middle > chance)
    peaks &= middle - np.minimum.accumulate(middle) > 0.2
    return (np.flatnonzero(peaks & (middle >= 0.9 * middle[peaks].max(initial=0)))[:1] + 1).tolist()  # type: ignore[no-any-return]

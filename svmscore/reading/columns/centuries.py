"""The century of a year that is written with two digits."""

from collections.abc import Collection

_RUN = 3  # years that are no further apart than this belong together
_FURTHEST = 50  # years ahead


def first_year_for(years: Collection[int]) -> int:
    """Of the hundred years around these, which leave as much room for earlier ones as for later."""
    return (min(years) + max(years) + 1) // 2 - 50


def whole_years(last_digits: Collection[int], this_year: int) -> list[int] | None:
    """Years are past, but for those that run on from the present, as maturities do. None if that is not plain."""
    digits = set(last_digits)
    recent = [year for year in range(this_year - _RUN + 1, this_year + 1) if year % 100 in digits]
    if not recent and all(0 < (each - this_year) % 100 <= _FURTHEST for each in digits):
        return None  # births long ago, or maturities
    last = max(recent, default=this_year)
    while recent and (later := [year for year in range(last + 1, last + _RUN + 1) if year % 100 in digits]):
        last = later[-1]
        if last > this_year + _FURTHEST:
            return None
    if last > this_year and any(0 < (each - last) % 100 <= this_year + _FURTHEST - last for each in digits):
        return None  # some are ahead, so later ones may be too
    last = max(last, this_year)
    return [last - (last - each) % 100 for each in digits]

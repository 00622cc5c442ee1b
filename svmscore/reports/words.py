"""Numbers, worded the same way in the terminal and in the report."""

DASH = "-"
Grid = tuple[list[str], list[list[str]]]  # header, rows
Facts = list[tuple[str, str]]


def grid_of(rows: list[dict[str, str]]) -> Grid:
    """A grid from rows that give their cells by heading. A cell that a row lacks is a dash."""
    header = list(dict.fromkeys(heading for row in rows for heading in row))
    return header, [[row.get(heading, DASH) for heading in header] for row in rows]


def percent(value: float | None, digits: int = 1) -> str:
    """A share as a percentage, such as "12.3%", or a dash for None."""
    return DASH if value is None else f"{value:.{digits}%}"


def count(value: float | None) -> str:
    """A count, such as "1,234", or a dash for None. A sum of weights that is not whole gets one decimal."""
    if value is None:
        return DASH
    return f"{value:,.0f}" if value == int(value) else f"{value:,.1f}"


def counted(value: float, noun: str) -> str:
    """A count with its noun, such as "1 row" or "2 rows"."""
    return f"1 {noun}" if value == 1 else f"{count(value)} {noun}s"


def fixed(value: float | None, digits: int = 3) -> str:
    """A number to so many decimals, or a dash for None. From a million up, it gets three significant figures."""
    if value is None:
        return DASH
    return f"{value:.{digits}f}" if abs(value) < 1e6 else f"{value:.3g}"


def short(value: object) -> str:
    """Any value as text, with a float cut to four significant figures, or a dash for None."""
    if value is None:
        return DASH
    return f"{value:.4g}" if isinstance(value, float) else str(value)


def interval(low: float | None, high: float | None, digits: int = 1) -> str:
    """A range of shares, such as "1.2-3.4%", or a dash for None."""
    return DASH if low is None else f"{100 * low:.{digits}f}-{percent(high, digits)}"


def p_text(value: float | None) -> str:
    """A p-value to four decimals, or nothing for None."""
    if value is None:
        return ""
    return "<0.0001" if value < 1e-4 else f"{value:.4f}"


def comparison(lead_low: float, lead_high: float) -> str:
    """How one model ranks beside another, from the interval of its lead."""
    if lead_low > 0:
        return "better than"
    return "worse than" if lead_high < 0 else "about as well as"


def amount(value: float | None) -> str:
    """An amount of money, with decimals only under 100, or a dash for None."""
    if value is None:
        return DASH
    return f"{value:,.0f}" if abs(value) >= 100 else f"{value:.2f}"

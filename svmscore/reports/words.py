"""Numbers, worded the same way in the terminal and in the report."""

DASH = "-"
Grid = tuple[list[str], list[list[str]]]  # header, rows
Facts = list[tuple[str, str]]


def grid_of(rows: list[dict[str, str]]) -> Grid:
    """From rows of cells by heading. A cell that a row lacks is a dash."""
    header = list(dict.fromkeys(heading for row in rows for heading in row))
    return header, [[row.get(heading, DASH) for heading in header] for row in rows]


def percent(value: float | None, digits: int = 1) -> str:
    return DASH if value is None else f"{value:.{digits}%}"


def count(value: float | None) -> str:
    if value is None:
        return DASH
    return f"{value:,.0f}" if value == int(value) else f"{value:,.1f}"


def counted(value: float, noun: str) -> str:
    return f"1 {noun}" if value == 1 else f"{count(value)} {noun}s"


def fixed(value: float | None, digits: int = 3) -> str:
    if value is None:
        return DASH
    return f"{value:.{digits}f}" if abs(value) < 1e6 else f"{value:.3g}"


def short(value: object) -> str:
    if value is None:
        return DASH
    return f"{value:.4g}" if isinstance(value, float) else str(value)


def interval(low: float | None, high: float | None, digits: int = 1) -> str:
    return DASH if low is None else f"{100 * low:.{digits}f}-{percent(high, digits)}"


def p_text(value: float | None) -> str:
    if value is None:
        return ""
    return "<0.0001" if value < 1e-4 else f"{value:.4f}"


def comparison(lead_low: float, lead_high: float) -> str:
    """How one model ranks beside another, from the interval of its lead."""
    if lead_low > 0:
        return "better than"
    return "worse than" if lead_high < 0 else "about as well as"


def amount(value: float | None) -> str:
    """Of money."""
    if value is None:
        return DASH
    return f"{value:,.0f}" if abs(value) >= 100 else f"{value:.2f}"

"""How many got each decision, and who got each reason."""

from collections.abc import Mapping

from svmscore.book.citations import ReasonTally
from svmscore.reports.words import DASH, Facts, Grid, count, percent


def decision_facts(decisions: Mapping[str, int] | None) -> Facts:
    if not decisions:
        return []
    total = sum(decisions.values()) or 1
    shares = (f"{name} {count(rows)} ({percent(rows / total)})" for name, rows in decisions.items())
    return [("Decisions", ", ".join(shares))]


def offer_text(value: float | str | None) -> str:
    if isinstance(value, str) or value is None:
        return value or DASH
    return f"{value:,.0f}" if abs(value) >= 1000 else f"{value:.4g}"


def offer_cells(means: Mapping[str, float | None]) -> dict[str, str]:
    return {f"Mean {name}": offer_text(mean) for name, mean in means.items()}


def reason_grid(cited: ReasonTally, texts: Mapping[str, str], most_words: int | None = None) -> Grid:
    """A line for each code and column."""
    rows = []
    for code, any_rank in (+cited.any).most_common():
        held = [f"{column}: {values.text(most_words)}" for (own, column), values in cited.held.items() if own == code]
        first, *others = [*filter(None, [texts.get(code)]), *held] or [""]
        rows.append([code, count(cited.first[code]), count(any_rank), first])
        rows += [["", "", "", line] for line in others]
    return ["Code", "First", "Any", "Who"], rows

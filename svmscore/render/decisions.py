"""How many got each decision, and who got each reason."""

import textwrap
from collections.abc import Mapping

from svmscore.render.words import Facts, Grid, count, percent
from svmscore.scoring.citations import MOST_WORDS, ReasonTally


def decision_facts(decisions: Mapping[str, int] | None) -> Facts:
    if not decisions:
        return []
    total = sum(decisions.values()) or 1
    shares = (f"{name} {count(rows)} ({percent(rows / total)})" for name, rows in decisions.items())
    return [("Decisions", ", ".join(shares))]


def reason_grid(cited: ReasonTally, texts: Mapping[str, str], width: int | None = None) -> Grid:
    """A line for each code and column. With a width, for a terminal, long lists of levels are cut short."""
    most_words = MOST_WORDS if width else None
    rows = []
    for code, any_rank in (+cited.any).most_common():
        held = [f"{column}: {values.text(most_words)}" for (own, column), values in cited.held.items() if own == code]
        lines = [*filter(None, [texts.get(code)]), *held] or [""]
        if width:
            lines = [part for line in lines for part in textwrap.wrap(line, width, subsequent_indent="  ") or [""]]
        rows.append([code, count(cited.first[code]), count(any_rank), lines[0]])
        rows += [["", "", "", line] for line in lines[1:]]
    return ["Code", "First", "Any", "Who"], rows

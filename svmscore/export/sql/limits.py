"""Checks that a query is within its engine's documented limits."""

from collections.abc import Iterable

from sqlglot import exp

from svmscore.core.errors import InputError, quoted
from svmscore.export.sql.dialects import Dialect
from svmscore.export.sql.expressions import Sql
from svmscore.export.sql.inputs import SqlStage


class PastLimit(InputError):
    """The error for a query that is too large for its engine.

    Its message is only the cause: whoever chose the outputs says what would fit.
    """


def require_few_terms(stages: list[SqlStage], dialect: Dialect) -> None:
    """Raise PastLimit if an output has more terms than the engine allows.

    Such an engine pastes each stage's formulas into the next, so a value that is used often is counted often.
    """
    if dialect.most_terms is None:
        return
    sizes: dict[str, int] = {}
    for _, columns in stages:
        sizes = {name: _terms(value, sizes) for name, value in columns.items()}
    largest = max(sizes, key=sizes.__getitem__)
    if sizes[largest] > dialect.most_terms:
        raise PastLimit(
            f"in the {dialect.name} dialect, {quoted(largest)} would have {sizes[largest]:,} terms once the query's "
            f"stages are pasted together, over its limit of {dialect.most_terms:,}"
        )


def require_few_stages(stages: list[SqlStage], dialect: Dialect) -> None:
    """Raise PastLimit if the query has more stages than the engine allows."""
    if dialect.most_stages is not None and len(stages) > dialect.most_stages:
        raise PastLimit(
            f"the formulas and reasons make {len(stages)} stages, over the {dialect.name} dialect's limit of "
            f"{dialect.most_stages}"
        )


def require_short_names(names: Iterable[str], dialect: Dialect) -> None:
    """Refuse an output's name that the engine would cut short, perhaps to the same as another's."""
    for name in names:
        if dialect.longest_name is not None and len(name.encode()) > dialect.longest_name:
            raise InputError(
                f"the name {quoted(name, 80)} has {len(name.encode())} bytes, and the {dialect.name} dialect cuts a "
                f"name at {dialect.longest_name}.\nGive the offer, or the kept column, a shorter one."
            )


def require_short_query(text: str, dialect: Dialect) -> None:
    """Raise PastLimit if the query has more bytes than the engine allows."""
    if dialect.most_bytes is not None and len(text.encode()) > dialect.most_bytes:
        raise PastLimit(
            f"the query would have {len(text.encode()):,} bytes, over the {dialect.name} dialect's limit of "
            f"{dialect.most_bytes:,}"
        )


def _terms(value: Sql, sizes: dict[str, int]) -> int:
    """How many columns and literals a value has, once the earlier columns, of these `sizes`, are pasted in."""
    leaves = value.find_all(exp.Column, exp.Literal)
    return sum(sizes.get(leaf.name, 1) if isinstance(leaf, exp.Column) else 1 for leaf in leaves)

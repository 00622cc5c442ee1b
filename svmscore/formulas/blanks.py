"""Whether a formula passes a blank on. If it filled one in, withholding a value could lower a score."""

from collections.abc import Sequence
from functools import reduce

from svmscore.config.schema import BlankRule, Features, Settings
from svmscore.core.errors import InputError, quoted
from svmscore.formulas.tree import FALSE, TRUE, UNKNOWN, Formula, Node, needed_for, sources_of
from svmscore.reading.files.names import named

_ANY = frozenset({FALSE, UNKNOWN, TRUE})


def blank_rule(column: str, features: Features) -> BlankRule:
    """The rule that `features.blanks` gives a column; `learned` if it gives none."""
    if isinstance(features.blanks, str):
        return features.blanks
    return named(column, features.blanks) or "learned"


def columns_blank_with(source: str, formulas: Sequence[Formula]) -> set[str]:
    """The columns that are sure to be blank whenever the source is."""
    blank = {source}
    for formula in formulas:
        if _is_blank(formula.tree, blank):
            blank.add(formula.name)
    return blank


def passes_blank(tree: Node, source: str, formulas: Sequence[Formula]) -> bool:
    """Whether a condition leaves a blank as it is, with nothing in it that could fill one in."""
    needed, raw = needed_for(tree.columns, formulas)
    if source not in raw:
        return True
    carriers = {source, *(formula.name for formula in needed if source in sources_of(formula.name, formulas))}
    fillers = (node for node in tree.walk() if node.op in ("coalesce", "is_null", "is_blank", "case"))
    if any(carriers.intersection(node.columns) for node in fillers):
        return False
    return carriers <= columns_blank_with(source, formulas)


def _is_blank(node: Node, blank: set[str]) -> bool:
    """Whether a node is sure to be blank when the `blank` columns are."""
    if node.op == "case":
        for when, then in zip(node.args[:-1:2], node.args[1::2], strict=True):
            results = _truths(when, blank)
            if TRUE in results and not _is_blank(then, blank):
                return False
            if results == {TRUE}:
                return True
        return _is_blank(node.args[-1], blank)
    blanks = [_is_blank(argument, blank) for argument in node.args]
    return node.op == "null" or node.column in blank or (all(blanks) if node.op == "coalesce" else any(blanks))


def _truths(node: Node, blank: set[str]) -> frozenset[float]:
    """The truth values that a condition could have when the `blank` columns are blank."""
    if node.op in ("and", "or"):
        pick = min if node.op == "and" else max
        parts = (_truths(argument, blank) for argument in node.args)
        return reduce(lambda first, second: frozenset(pick(a, b) for a in first for b in second), parts)
    if node.op == "not":
        return frozenset(TRUE - truth for truth in _truths(node.args[0], blank))
    if not _is_blank(node, blank):
        return _ANY
    return frozenset({TRUE if node.op in ("is_null", "is_blank") else UNKNOWN})


def with_inherited_blanks(settings: Settings, formulas: Sequence[Formula]) -> Settings:
    """The settings, with `blanks: worst` passed on from each source to the columns derived from it.

    A formula that could fill in such a blank is refused, as is another rule for the derived column.
    """
    features = settings.features
    inherited = {}
    for formula in formulas:
        key = f"data.derive.{formula.name}"
        needed, _ = needed_for([formula.name], formulas)
        through = [earlier.name for earlier in needed[:-1]]
        for source in (*sources_of(formula.name, formulas), *through):
            if blank_rule(source, features) != "worst":
                continue
            if formula.name not in columns_blank_with(source, needed):
                raise InputError(
                    f"{key} can fill in a blank {quoted(source)}, which features.blanks says must be worst.\n"
                    f"Keep it blank: leave out COALESCE, or start the CASE with WHEN {source} IS NULL THEN NULL."
                )
            if isinstance(features.blanks, dict) and named(formula.name, features.blanks) not in (None, "worst"):
                raise InputError(
                    f"features.blanks: {quoted(formula.name)} must be worst, as its source {quoted(source)} is.\n"
                    "Remove one of the two rules."
                )
            inherited[formula.name] = "worst"
    if not inherited or isinstance(features.blanks, str):
        return settings
    features = features.model_copy(update={"blanks": features.blanks | inherited})
    return settings.model_copy(update={"features": features})

"""What to point out about a policy's rules and offers, when they are stored and when they first meet data."""

from collections.abc import Iterable, Iterator, Mapping, Sequence

import numpy as np

from svmscore.core.arrays import Floats
from svmscore.core.errors import quoted, suggestion
from svmscore.core.notices import Notice
from svmscore.features.ranks import Ranks
from svmscore.formulas.evaluation import evaluate
from svmscore.formulas.tree import Node, written_out
from svmscore.model.assessed import Assessed
from svmscore.model.fitted import Model
from svmscore.model.lending import DECLINE, as_written
from svmscore.model.segment import segment_text
from svmscore.reading.columns.cells import matching_level, misspelling_of
from svmscore.reading.columns.protected import ELDERLY, is_personal_age
from svmscore.reading.columns.values import Column, Levels

YES_AND_NO = ("y", "n"), ("yes", "no"), ("true", "false"), ("t", "f"), ("1", "0")
YOUNGER = 40, ELDERLY - 1
OLDER = ELDERLY, 65, 70, 75, 80, 90, 100
PROBES = 2000  # made-up applicants


def unknown_level_notes(trees: Iterable[Node], levels: Mapping[str, Sequence[str]]) -> Iterator[Notice]:
    """A notice for each level that a formula or a rule looks for, but that its column's `levels` lack.

    A misspelt string would make the test silently false. But booked loans lack a knock-out's level, so the notice is
    slight unless another level seems to be meant.
    """
    for node in (node for tree in trees for node in tree.walk()):
        known = levels.get(node.column)
        if node.op != "is_level" or known is None:
            continue
        for level in node.levels:
            if matching_level(level, known):
                continue
            finding = f"a formula or rule looks for {quoted(level)} in {quoted(node.column)}, but no row has it."
            others = [other for other in known if not matching_level(other, node.levels)]
            meant = misspelling_of(level, known) or _other_spelling(level, others)
            if meant and not matching_level(meant, node.levels):
                yield Notice("unknown-level", f"{finding} Did you mean {quoted(meant)}?", node.column)
            else:
                yield Notice("unknown-level", f"{finding} {suggestion(level, known)}", node.column, degree="slight")


def _other_spelling(level: str, known: Sequence[str]) -> str | None:
    """How the known levels would spell this yes or no. A column that holds only N would write its yes as Y."""
    sought = next((pair for pair in YES_AND_NO if level in pair), None)
    filled = set(filter(None, known))
    if sought is None or not filled:
        return None
    for pair in YES_AND_NO:
        if pair != sought and (pair[sought.index(level)] in filled or filled <= set(pair)):
            return pair[sought.index(level)]
    return None


def negative_offer_notes(model: Model, rows: Assessed) -> Iterator[Notice]:
    """A notice for each offer that would refer some of these rows for being negative."""
    if not model.lending.offers:
        return
    is_offered = model.decide(rows) != DECLINE
    columns = {**rows.columns, **model.rating.for_formulas(rows.scores)}
    for offer in model.lending.offers:
        if as_written(offer) is offer:
            continue
        count = int(np.count_nonzero(is_offered & (evaluate(as_written(offer).tree, columns, len(rows)) < 0)))
        if count:
            finding = (
                f"the offer {quoted(offer.name)} would be negative for {count:,} of {len(rows):,} rows, which are "
                "referred."
            )
            remedy = "Give it a floor with GREATEST. If it may be negative, store allow: [negative-offer:NAME]."
            yield Notice("negative-offer", finding, offer.name, remedy)


def age_notices(model: Model, trees: Mapping[str, Node]) -> Iterator[Notice]:
    """A notice for each of these rules and offers in which being elderly worsens a decision, or changes an offer."""
    rules = [rule.tree for rule in model.lending.rules]
    through = [formula for formula in model.inputs.formulas if not is_personal_age(formula.name)]
    for reader, tree in trees.items():
        is_rule = any(tree is rule for rule in rules)
        tree = written_out(tree, through)
        ages = [node.column for node in tree.walk() if node.op == "column" and is_personal_age(node.column)]
        for name in dict.fromkeys(ages):
            younger = _at_ages(tree, name, YOUNGER, model.inputs.ranks)
            older = _at_ages(tree, name, OLDER, model.inputs.ranks)
            differences = older[:, None] - younger[None]
            if (differences > 0).any() or (not is_rule and (differences < 0).any()):
                effect = "refuses" if is_rule else "is not the same for"
                finding = f"{reader} {effect} some people because their {quoted(name)} is {ELDERLY} or over."
                finding = finding[0].lower() + finding[1:]
                yield Notice("protected-attribute", finding, name, "US law forbids that. Change the formula.")


def _at_ages(tree: Node, age: str, ages: Sequence[int], ranks: Mapping[str, Ranks]) -> Floats:
    """A formula's value for made-up applicants at each of these ages: ages x applicants.

    Their other values lie around the formula's own numbers, so as to reach its every branch.
    """
    random = np.random.default_rng(0)
    numbers = np.array([0, 1, 1000, *(number for node in tree.walk() for number in node.numbers)])
    numbers = np.concatenate([numbers, numbers / 2, 2 * numbers, numbers - 1, numbers + 1])
    levels = ["?", *(level for node in tree.walk() for level in node.levels)]
    columns: dict[str, Column] = {}
    for node in tree.walk():
        if node.op == "column":
            values = random.choice(numbers, PROBES)
            if trained := ranks.get(node.column):  # such as real applicants have
                is_real = (values >= trained.values[0]) & (values <= trained.values[-1])
                values = np.where(is_real, values, random.choice(trained.values, PROBES))
            columns[node.column] = values
        elif node.column:
            columns[node.column] = Levels(random.integers(len(levels), size=PROBES), levels)
    return np.nan_to_num([evaluate(tree, columns | {age: np.full(PROBES, float(years))}, PROBES) for years in ages])


def segment_note(model: Model) -> Iterator[Notice]:
    """A notice of whom the model is for, if it has a segment, with the setting that widens that."""
    if not model.segment:
        return
    finding = f"model {model.id} is for rows where {segment_text(model.segment)}, and approves no other."
    entries = [*model.lending.allow, *(f"out-of-range:{condition.column}" for condition in model.segment)]
    remedy = "To let it approve others too, give this to `train` or `recalibrate`:"
    yield Notice("segment", finding, remedy=remedy, mend={"allow": list(dict.fromkeys(entries))})

"""Setting a model's rules again. They may need columns that the model has never read."""

from collections.abc import Iterable, Iterator, Mapping
from dataclasses import replace
from typing import cast

from svmscore.book.book import Book
from svmscore.config.schema import Settings
from svmscore.core.documents import Records
from svmscore.core.errors import InputError, listed, quoted, set_option
from svmscore.core.notices import Notice
from svmscore.features.summary import BlankSummary
from svmscore.formulas.conditions import implied_kinds
from svmscore.formulas.scope import Scope, cell_types, unseen_type
from svmscore.formulas.tree import OUTPUTS, Strategy
from svmscore.model.fitted import RiskModel
from svmscore.model.inputs import Inputs
from svmscore.model.sources import level_shares_of, ranks_of, source_summary
from svmscore.reading.columns.cells import misspelling_of
from svmscore.reading.columns.inference import Inference
from svmscore.reading.columns.schema import ColumnReader, ColumnType
from svmscore.reading.files.names import find_column, named
from svmscore.reading.files.reader import Table
from svmscore.training.dataset.derivation import with_sources
from svmscore.training.dataset.segments import file_segment


def rule_columns(parent: RiskModel, settings: Settings) -> dict[str, str]:
    """The raw columns that the new rules name and the model does not read, each with the kind that they take it for."""
    texts = settings.policy.formulas
    known = [*parent.inputs.columns.input_names, parent.inputs.columns.target.name, *settings.policy.offers]
    found = [name for name in raw_names(texts, settings.data.derive) if not find_column(name, known)]
    if not found:
        return {}
    texts |= settings.data.derive
    shown = implied_kinds(texts, {column.name: column for column in parent.inputs.columns.inputs})
    return {name: named(name, shown) or "number" for name in found}


def raw_names(texts: Mapping[str, str], derive: Mapping[str, str]) -> list[str]:
    """The raw columns that these formulas name, by themselves or through derived columns."""
    if not texts:
        return []
    from svmscore.formulas.syntax import WrittenFormula

    pending = [WrittenFormula(key, text) for key, text in texts.items()]
    met = list[str]()
    while pending:
        for name in pending.pop().column_names():
            if find_column(name, met):
                continue
            met.append(name)
            if formula := find_column(name, list(derive)):
                pending.append(WrittenFormula(f"data.derive.{formula}", derive[formula]))
    return [name for name in met if not find_column(name, list(derive))]


def with_segment(inputs: Inputs, settings: Settings, book: Book) -> Inputs:
    """The inputs with the book's --where added to their segment.

    PDs that were fitted to some rows are for such rows alone. The `book` must have kept the columns of its --where.
    """
    schema = inputs.columns
    known = {column.name: column for column in (*schema.inputs, *schema.filters)}
    source = replace(book.source, columns=book.beside.cells.column_names)
    passing = [book.setup.schema.target.name, book.setup.schema.id, book.setup.loan_date]
    passing += inputs.target_formula.source_names if inputs.target_formula else []
    inference = Inference(Table(source, book.beside), book.setup.data)
    conditions, columns = file_segment(inference, settings, passing, known)
    stored = [condition.tree for condition in inputs.segment]
    stored_names = [column.name for column in schema.filters]
    filters = [*schema.filters, *(column for column in columns if column.name not in stored_names)]
    segment = [*inputs.segment, *(condition for condition in conditions if condition.tree not in stored)]
    return inputs.replaced(columns=schema.replaced(filters=filters), segment=segment)


def with_rules(parent: RiskModel, settings: Settings, book: Book | None) -> tuple[Inputs, Strategy]:
    """The settings' rules and offers, parsed, and the model's inputs with all that those read.

    A `book` must have kept each of the `rule_columns`.
    """
    declared = settings
    settings = settings.with_data(special=parent.inputs.reading.special or settings.data.special)
    new = rule_columns(parent, settings)
    known = {column.name: column for column in parent.inputs.columns.inputs}
    if not book:
        _require_no_slip(new, parent)
        known |= {name: unseen_type(name, "category" if kind == "null" else kind) for name, kind in new.items()}

    def type_of(name: str, expected: str | None) -> ColumnType:
        if name in known or not book:
            return known[name]
        inference = Inference(Table(book.source, book.beside), book.setup.data)
        return cell_types(inference, {}, settings.data.categorical)(name, expected)

    target = parent.inputs.columns.target.name
    outcomes = [target, *(parent.inputs.target_formula.source_names if parent.inputs.target_formula else [])]
    names = list(dict.fromkeys([*known, *outcomes, *new]))
    scope = Scope(settings, names, type_of, outcomes, parent.inputs.formulas)
    # A booked file may well record an earlier offer under its name.
    earlier = [offer.name for offer in parent.lending.offers]
    in_data = [name for name in book.source.columns if not find_column(name, earlier)] if book else []
    strategy = scope.strategy([*parent.history.provenance.left_out_columns, *in_data])
    # A code that training only found changes no rule's meaning.
    rules = Scope(declared, names, type_of, outcomes, parent.inputs.formulas).strategy().rules
    strategy = strategy._replace(rules=rules)
    trees = list(strategy.trees.values())
    types = known | scope.types
    schema, formulas = with_sources(
        parent.inputs.columns, parent.score.encoder.names, trees, list(scope.formulas.values()), types
    )
    sources = {summary.column: summary for summary in parent.inputs.sources}
    ranks = dict(parent.inputs.ranks)
    shares = dict(parent.inputs.level_shares)
    if not book:  # nothing is known of how often it is blank, so no share of blanks is a broken feed
        sources |= {name: BlankSummary(column=name, usual={"blank": 1.0}, dates=[]) for name in new}
    elif new:
        added = schema.model_copy(update={"sources": [types[name] for name in new]})
        kept = replace(book.source, columns=book.beside.cells.column_names)
        columns = ColumnReader(added.sources, kept.separator, kept, book.setup.data).apply_strictly(book.beside).columns
        all_trees = [*trees, *(formula.tree for formula in formulas)]
        summaries = [
            source_summary(column, columns[column.name], book.rows.weights, settings, all_trees)
            for column in added.sources
        ]
        sources |= dict(zip(new, summaries, strict=True))
        ranks |= ranks_of(summaries, columns, book.rows.weights)
        shares |= level_shares_of(summaries, columns, book.rows.weights)
    names = [column.name for column in schema.sources]
    read = {*schema.names, *names}
    inputs = parent.inputs.replaced(
        columns=schema,
        formulas=formulas,
        sources=[sources[name] for name in names],
        ranks={name: ranks[name] for name in ranks if name in read},
        level_shares={name: shares[name] for name in shares if name in read},
    )
    return inputs, strategy


def _require_no_slip(new: Iterable[str], parent: RiskModel) -> None:
    """Stops if a new column's name looks like a slip for a known one, or for one of the model's outputs.

    With no file to look in, a misspelt name would pass for a new column.
    """
    known = [*parent.inputs.columns.input_names, *parent.history.provenance.left_out_columns]
    known += [formula.name for formula in parent.inputs.formulas]
    for name in new:
        if find_column(name, known):
            continue
        if f"model.{name.lower()}" in OUTPUTS:
            remedy = f"For the model's own, write model.{name.lower()}."
        elif meant := misspelling_of(name, known):
            remedy = f"Did you mean {quoted(meant)}?"
        else:
            continue
        raise InputError(
            f"the policy names a column {quoted(name)}, which the model does not know.\n"
            f"{remedy} If it is a new column, give DATA that has it."
        )


def unseen_column_notes(parent: RiskModel, model: RiskModel) -> Iterator[Notice]:
    """A notice for each column that the new policy reads and the parent did not, when there is no DATA to check it."""
    for column in model.inputs.columns.sources:
        if column.name not in parent.inputs.columns.input_names:
            kind = {"number": "a number", "category": "text", "date": "a date"}[column.kind]
            finding = f"every file must now have column {quoted(column.name)}, which the policy takes for {kind}."
            yield Notice(
                "new-column",
                finding,
                column.name,
                "No value of it has been seen: run `validate` on a real file, to see the rules fire.",
            )


def dropped_notices(parent: RiskModel, model: RiskModel) -> Iterator[Notice]:
    """Notices of the parent's rules and offers that the new ones leave out.

    A list of rules or offers replaces the stored one, which is easily forgotten. An empty one is meant to.
    """
    before = parent.history.trained_with
    after = model.history.trained_with
    old_rules = cast(Records, before.get("policy.rules") or [])
    new_rules = cast(Records, after.get("policy.rules") or [])
    dropped = [rule for rule in old_rules if rule["code"] not in [new["code"] for new in new_rules]]
    if dropped and new_rules:
        whole = [{key: value for key, value in rule.items() if value} for rule in (*dropped, *new_rules)]
        finding = (
            f"the new policy.rules replaces the stored list, and lacks {listed(rule['code'] for rule in dropped)}."
        )
        yield Notice("rules-dropped", finding, remedy=f"To keep them all: {set_option('policy.rules', whole)}")
    old_offers = {offer.name: offer.text for offer in parent.lending.offers}
    new_offers = {offer.name: offer.text for offer in model.lending.offers}
    if new_offers and (names := [name for name in old_offers if name not in new_offers]):
        finding = f"the new policy.offers replaces the stored ones, and lacks {listed(names)}."
        whole_offers = set_option("policy.offers", old_offers | new_offers)
        yield Notice("rules-dropped", finding, remedy=f"To keep them all: {whole_offers}")

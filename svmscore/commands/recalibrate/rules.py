"""A model's rules, set again. They may need columns that the model has never read."""

from dataclasses import replace

from svmscore.columns.inference import Inference
from svmscore.columns.schema import ColumnReader, ColumnType
from svmscore.config.schema import Settings
from svmscore.data.derivation import with_sources
from svmscore.errors import InputError, listed, suggestion
from svmscore.files.names import find_column
from svmscore.files.reader import Table
from svmscore.formulas.scope import Scope, cell_types
from svmscore.formulas.tree import Rule
from svmscore.model.fitted import RiskModel
from svmscore.model.inputs import Inputs
from svmscore.model.sources import ranks_of, source_summary
from svmscore.scoring.book import Book


def rule_columns(parent: RiskModel, settings: Settings) -> list[str]:
    """The raw columns that the new rules name, and that the model does not read."""
    if not settings.policy.rules:
        return []
    from svmscore.formulas.syntax import Written

    derive = settings.data.derive
    known = [*parent.inputs.columns.input_names, parent.inputs.columns.target.name]
    pending = [Written("policy.rules", each.when) for each in settings.policy.rules]
    seen = set[str]()
    found = list[str]()
    while pending:
        for name in pending.pop().column_names():
            formula = find_column(name, list(derive))
            if formula and formula not in seen:
                seen.add(formula)
                pending.append(Written(f"data.derive.{formula}", derive[formula]))
            elif not formula and not find_column(name, [*known, *found]):
                found.append(name)
    return found


def with_rules(parent: RiskModel, settings: Settings, book: Book | None) -> tuple[Inputs, list[Rule]]:
    """What the model must read for its rules, and the rules. A `book` has kept each of the `rule_columns`."""
    settings = settings.with_data(special=parent.inputs.reading.special or settings.data.special)
    new = rule_columns(parent, settings)
    known = {each.name: each for each in parent.inputs.columns.inputs}
    if new and not book:
        raise InputError(
            f"policy.rules names {listed(new)}, which the model does not read.\n"
            f"Give DATA, so that its type can be seen. {suggestion(new[0], known)}"
        )

    def type_of(name: str, expected: str | None) -> ColumnType:
        if name in known or not book:
            return known[name]
        inference = Inference(Table(book.source, book.beside), book.scorer.data)
        return cell_types(inference, {}, settings.data.categorical)(name, expected)

    target = parent.inputs.columns.target.name
    scope = Scope(settings, [*known, *new, target], type_of, target, parent.inputs.formulas)
    rules = scope.rules()
    trees = [each.tree for each in rules]
    types = known | scope.types
    schema, formulas = with_sources(
        parent.inputs.columns, parent.score.encoder.names, trees, list(scope.formulas.values()), types
    )
    sources = {each.column: each for each in parent.inputs.sources}
    ranks = dict(parent.inputs.ranks)
    if book and new:
        added = schema.model_copy(update={"sources": [types[name] for name in new]})
        kept = replace(book.source, columns=book.beside.cells.column_names)
        columns = (
            ColumnReader(added.sources, kept.separator, kept, book.scorer.data).apply_strictly(book.beside).columns
        )
        all_trees = [*trees, *(each.tree for each in formulas)]
        summaries = [
            source_summary(each, columns[each.name], book.rows.weights, settings, all_trees) for each in added.sources
        ]
        sources |= dict(zip(new, summaries, strict=True))
        ranks |= ranks_of(summaries, columns, book.rows.weights)
    names = [each.name for each in schema.sources]
    ranks = {name: own for name, own in ranks.items() if name in (*schema.names, *names)}
    kept_sources = [sources[name] for name in names]
    return parent.inputs.replaced(columns=schema, formulas=formulas, sources=kept_sources, ranks=ranks), rules

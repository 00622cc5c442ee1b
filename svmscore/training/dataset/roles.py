"""Which column of a training file is the target, the id, the weight or the date, and which may predict."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field

import pyarrow.compute as pc

from svmscore.config.schema import Settings
from svmscore.core.errors import InputError, quoted
from svmscore.core.notices import Notice, is_among
from svmscore.core.threads import on_threads
from svmscore.reading.columns.inference import Inference, Inferred
from svmscore.reading.columns.lookalikes import (
    are_long_keys,
    identifies_borrowers,
    is_row_counter,
    looks_like_code,
    named_like_borrower_id,
    named_like_id,
    why_no_amount,
)
from svmscore.reading.columns.protected import holds_protected
from svmscore.reading.files.batch import UNNAMED
from svmscore.reading.files.mixed import as_text
from svmscore.reading.files.names import find_column, require_column
from svmscore.training.dataset.borrowers import is_panel_key

FEWEST_IDS = 100  # fewer distinct values name a branch or a product, not a borrower
MOST_CODES = 12  # with so few values a column is a predictor, whatever its name
MARKS_DECLINES = "marks the declined"
PROTECTED = "protected attribute"


@dataclass
class Roles:
    """What each column of a training file is for: the target, a weight, a date, an id, a predictor, or nothing."""

    target: str
    weight: str | None
    date: str | None
    id: str | None
    outcome_sources: list[str]  # the columns that a derived target is made from
    predictors: dict[str, Inferred] = field(default_factory=dict)
    left_out: dict[str, str] = field(default_factory=dict)
    unasked: dict[str, str] = field(default_factory=dict)  # the part of `left_out` that no setting asked for
    keys: list[str] = field(default_factory=list)  # beside the id: rows that share one are one borrower's
    notices: list[Notice] = field(default_factory=list)


def assign_roles(
    inference: Inference, settings: Settings, allow: Sequence[str], outcome_sources: list[str], decline_marks: list[str]
) -> Roles:
    """Gives each column of a training file its role, and each predictor its type.

    `outcome_sources` are the columns that a derived target reads, and `decline_marks` those that data.declined reads.
    Neither may predict.
    """
    data = settings.data
    source = inference.table.source

    def column(name: str | None, key: str) -> str | None:
        return None if name is None else require_column(name, source.columns, source.name, key)

    def columns(names: Iterable[str], key: str) -> set[str | None]:
        return {require_column(name, [*source.columns, *data.derive], source.name, key) for name in names}

    _require_header(inference, settings)
    for key in ("missing", "not_missing", "special", "recode"):
        if isinstance(by_column := getattr(data, key), dict):
            columns(by_column, f"data.{key}")
    target = require_column(str(data.target), source.columns, source.name, "--target (data.target)")
    roles = Roles(
        target,
        column(data.weight, "data.weight"),
        column(settings.split.date, "split.date") or column(data.date, "data.date"),
        column(data.id, "data.id"),
        outcome_sources,
    )
    chosen = columns(data.columns or [], "data.columns")
    dropped = columns(data.drop, "data.drop")
    categorical = columns(data.categorical, "data.categorical") | columns(settings.features.order, "features.order")
    for key, names in settings.features.by_column.items():
        columns(names, key)
    if target in {*chosen, roles.weight, roles.date, roles.id}:
        raise InputError(f"column {quoted(target)} is the target, so it can't also be a predictor, id, weight or date.")
    wanted = [name for name in source.columns if name not in dropped and (data.columns is None or name in chosen)]
    on_threads(inference.number_cells, [name for name in wanted if name not in categorical])  # parsing takes longest
    named_roles: dict[str | None, str] = {
        roles.date: "split date" if settings.split.date else "loan date",
        roles.weight: "row weight",
        roles.id: "id",
    }
    for name in outcome_sources:
        named_roles.setdefault(name, "makes the target")
    for name in decline_marks:
        named_roles.setdefault(name, MARKS_DECLINES)
    for name in source.columns:
        if name == target:
            continue
        if name in named_roles:
            roles.left_out[name] = named_roles[name]
        elif name in dropped:
            roles.left_out[name] = "in data.drop"
        elif named_like_id(name) and not _is_shared_code(inference, name, name in chosen | categorical):
            roles.unasked[name] = "id"
        elif data.columns is not None and name not in chosen:
            roles.left_out[name] = "not in data.columns"
        elif name.startswith(UNNAMED) and name not in chosen:
            roles.unasked[name] = "unnamed index" if name == source.columns[0] else "no name"
        else:
            is_code = name in categorical or (named_like_id(name) and name not in chosen)
            inferred = inference.category(name) if is_code else inference.number_or_category(name)
            if name not in chosen | categorical and (why := _why_no_predictor(inference, inferred)):
                roles.unasked[name] = why
            else:
                roles.predictors[name] = inferred
    inference.require_no_stray_words(target, data.categorical)
    _set_aside_panel_keys(roles, inference, chosen | categorical)
    _set_aside_protected(roles, allow)
    _read_codes_as_levels(roles, inference, settings, allow)
    ids = [name for name, why in roles.unasked.items() if why in ("id", "row counter")]
    serials = [name for name, why in roles.unasked.items() if why == "serial number"]
    roles.id = roles.id or _likeliest_id(inference, ids) or _likeliest_id(inference, serials)
    roles.left_out |= roles.unasked
    others = [name for name in ids if name != roles.id and (named_like_borrower_id(name) or name in roles.keys)]
    roles.keys = [name for name in others if roles.unasked[name] == "id" and _distinct(inference, name) >= FEWEST_IDS]
    return roles


def _distinct(inference: Inference, name: str) -> int:
    return pc.count_distinct(as_text(inference.table.rows.column(name))).as_py()


def _why_no_predictor(inference: Inference, inferred: Inferred) -> str | None:
    """Why a column's name and values rule it out as a predictor, or None if they don't."""
    name = inferred.type.name
    if is_row_counter(inferred.values):
        return "row counter"
    if why := why_no_amount(name, inferred.values):
        return why
    if identifies_borrowers(name, inferred.values):
        return "id"
    return "serial number" if are_long_keys(inferred.values, inference.table.rows.column(name)) else None


def _set_aside_panel_keys(roles: Roles, inference: Inference, asked_for: set[str | None]) -> None:
    """Leaves out, as ids, the borrower keys that only their values give away."""
    columns = {name: predictor.values for name, predictor in roles.predictors.items()}
    candidates = [name for name in columns if name not in asked_for]
    periods = [name for name, why in roles.unasked.items() if why == "dates"]
    columns |= {name: inference.levels(name) for name in filter(None, [roles.date, *periods])}
    for name in candidates:
        if is_panel_key(name, columns):
            del roles.predictors[name]
            roles.unasked[name] = "id"
    roles.keys = [name for name, why in roles.unasked.items() if why == "id" and not named_like_id(name)]


def _set_aside_protected(roles: Roles, allow: Sequence[str]) -> None:
    """Leaves out the predictors that look like protected attributes, unless they are allowed."""
    for name, inferred in list(roles.predictors.items()):
        if not holds_protected(name, inferred.values):
            continue
        finding = f"column {quoted(name)} looks like a protected attribute"
        if is_among("protected-attribute", name, allow):
            roles.notices.append(Notice("protected-attribute", f"{finding}.", name))
            continue
        del roles.predictors[name]
        roles.left_out[name] = PROTECTED
        remedy = "Where the law lets you use one: --allow protected-attribute:COLUMN"
        roles.notices.append(
            Notice("protected-attribute", f"{finding}, and is left out.", name, remedy, degree="slight")
        )


def _read_codes_as_levels(roles: Roles, inference: Inference, settings: Settings, allow: Sequence[str]) -> None:
    """Makes a category of each number that looks like a code, unless a setting treats it as a number."""
    data = settings.data
    as_numbers = [*settings.features.directions, *settings.features.cuts, *data.recode]
    as_numbers += data.special if isinstance(data.special, dict) else []
    for name, inferred in roles.predictors.items():
        if find_column(name, as_numbers) or is_among("code-as-number", name, allow):
            continue
        if looks_like_code(name, inferred.values, inference.table.rows.column(name)):
            roles.predictors[name] = inference.category(name)
            finding = f"column {quoted(name)} looks like a code, so it is read as a category."
            remedy = "To keep an amount: --allow code-as-number:COLUMN"
            roles.notices.append(Notice("code-as-number", finding, name, remedy))


def could_be_category(inference: Inference, name: str) -> bool:
    """Whether a column has at least four rows for each value, and is not named like a borrower's id."""
    return not named_like_borrower_id(name) and 4 * _distinct(inference, name) <= len(inference.table.rows)


def _is_shared_code(inference: Inference, name: str, asked_for: bool) -> bool:
    """Whether a column that is named like an id is really a category, such as a branch or a product."""
    return could_be_category(inference, name) and (asked_for or 1 < _distinct(inference, name) <= MOST_CODES)


def _likeliest_id(inference: Inference, names: list[str]) -> str | None:
    """Which of these columns is the id, or None if all have too few values.

    It is the first that is named for a borrower or a loan; failing that, the one with the most values.
    """
    fewest = min(FEWEST_IDS, max(len(inference.table.rows) / 4, 3))
    counts = {name: count for name in names if (count := _distinct(inference, name)) >= fewest}
    for name in counts:
        if named_like_borrower_id(name):
            return name
    return max(counts, key=counts.__getitem__, default=None)


def _require_header(inference: Inference, settings: Settings) -> None:
    """Stops if the target is not found and the file's first line looks like a row of numbers."""
    source = inference.table.source
    target = str(settings.data.target)
    numbers = sum(name.replace(".", "").isdigit() for name in source.columns)
    if settings.data.header and 3 * numbers >= len(source.columns) and not find_column(target, source.columns):
        raise InputError(
            f"{source.name} has no column {quoted(target)}, and its first line looks like a row.\n"
            "If it has no header: --set data.header=false (the columns are then c1, c2, ...)"
        )

"""What was decided about the columns without being asked, and how to overrule it."""

from collections.abc import Iterator

from svmscore.config.schema import Settings
from svmscore.core.errors import listed, quoted, set_option
from svmscore.core.notices import Notice
from svmscore.features.rules import common_levels
from svmscore.features.special_codes import with_codes
from svmscore.reading.columns.inference import Inference
from svmscore.reading.columns.lookalikes import why_useless
from svmscore.reading.columns.schema import Schema
from svmscore.reading.files.batch import Source
from svmscore.reading.files.names import find_column
from svmscore.training.dataset.roles import could_be_category

NESTED = "nested objects"
_BY_DATA_COLUMNS = ("row counter", "serial number", "unnamed index", "no name")


def left_out_columns_notes(reasons: dict[str, str], inference: Inference, settings: Settings) -> Iterator[Notice]:
    """Notices of the columns that were left out unasked, grouped by reason, with any way to use them."""
    by_reason: dict[str, list[str]] = {}
    for name, why in reasons.items():
        by_reason.setdefault(why, []).append(name)
    for name in by_reason.pop(NESTED, []):
        message = f"column {quoted(name)} holds a nested object in each row, so none of its values is used."
        remedy = "Flatten the file to a key for each column, as pandas.json_normalize does, or list it in data.drop."
        yield Notice("nested-column", message, name, remedy)
    for why, names in by_reason.items():
        remedy = ". To use one, list it in data.columns with the others" if why in _BY_DATA_COLUMNS else ""
        codes = [name for name in names if why in ("id", "dates") and _usable_as_codes(inference, name)]
        if codes:
            option = set_option("data.categorical", [*settings.data.categorical, *codes])
            remedy = f". To use {listed(codes, 5)} as categories: {option}"
        yield Notice("left-out-columns", f"left out ({why}): {listed(names, 5)}{remedy or '.'}")


def placeholder_notes(schema: Schema, inference: Inference, settings: Settings) -> Iterator[Notice]:
    """A notice for each date column that holds a placeholder for "never", which is read as a blank."""
    for column in schema.sources:
        if column.kind != "date":
            continue
        style = column.date_style(settings.data.date_format)
        rows = inference.levels(column.name).mass()
        never = [text for text in rows if style.is_placeholder(text)]
        if never:
            count = sum(rows[text] for text in never)
            finding = f"column {quoted(column.name)} holds {listed(never)} in {count:,.0f} rows."
            yield Notice("placeholder-dates", f'{finding} That stands for "never", so it is a blank.', column.name)


def unused_settings_notes(schema: Schema, settings: Settings) -> Iterator[Notice]:
    """A notice for each setting that names a column on which it can have no effect."""
    numbers = [column.name for column in (*schema.predictors, *schema.sources) if column.kind == "number"]
    with_sources = [*schema.names, *(column.name for column in schema.sources)]
    amounts = numbers + [column.name for column in (schema.target, schema.weight) if column and column.kind == "number"]
    checks: list[tuple[str, object, list[str]]] = [
        ("data.special", settings.data.special, numbers),
        ("data.recode", settings.data.recode, amounts),
    ]
    for key, names in settings.features.by_column.items():
        applies_to = with_sources if key == "features.blanks" else schema.names
        checks.append((key, dict.fromkeys(names), applies_to))
    for key, by_column, applies_to in checks:
        if not isinstance(by_column, dict):  # it names no column
            continue
        for name in by_column:
            if not find_column(name, applies_to):
                why = "is a category" if find_column(name, schema.names) else "is not a predictor"
                yield Notice("unused-setting", f"{key} has no effect on {quoted(name)}, which {why}.", name)


def missing_kinds_note(source: Source, used: list[str], settings: Settings) -> Iterator[Notice]:
    """A notice of the predictors whose several kinds of missing value are all read as one blank."""
    kinds = {name: codes for name, codes in source.missing_kinds.items() if name in used}
    if kinds:
        message = f"{listed(kinds, 5)} {'has' if len(kinds) == 1 else 'have'} several kinds of missing value"
        remedy = f"To give each kind its own risk: {set_option('data.special', with_codes(settings.data, kinds, used))}"
        yield Notice("kinds-of-missing", f"{message}, which are all read as one blank. {remedy}")


def _usable_as_codes(inference: Inference, name: str) -> bool:
    """Whether a column that was left out as an id or a date would serve as a category."""
    if name not in inference.table.source.columns or not could_be_category(inference, name):
        return False
    levels = inference.levels(name)
    return not why_useless(levels) and bool(common_levels(levels.mass()))

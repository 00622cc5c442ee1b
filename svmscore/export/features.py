"""The SQL stages from raw columns to features. Column i is c<i> once cleaned, and feature i is x<i>."""

from collections.abc import Iterable

from sqlglot import exp

from svmscore.export.expressions import Sql, among, case, clamp, column, interpolated, number, rescaled, text, total
from svmscore.features.categorical import CategoryFeature
from svmscore.features.numeric import NumberFeature
from svmscore.model.fitted import Model
from svmscore.tables.cells import missing_markers, numeric_codes, spellings

_FOLDS_A_STAGE = 12  # SQLite's parser allows little nesting


def cleaned(model: Model) -> dict[str, Sql]:
    """Each column as trimmed, lower-case text or as a double; columns may be stored as either."""
    columns = {}
    for position, kind in enumerate(model.columns.predictors, 1):
        raw, markers = column(kind.name), missing_markers(model.settings.data, kind.name)
        words = exp.Lower(this=exp.Trim(this=exp.cast(raw, "text"), expression=_spaces()))
        if kind.kind == "category":
            columns[f"c{position}"] = exp.Coalesce(this=words, expressions=[text("")])
            continue
        value = exp.cast(_replaced(exp.cast(raw, "text"), "%", "") if kind.percent else raw, "double")
        blanks = [among(words, map(text, sorted(markers)))]
        if codes := numeric_codes(markers):
            blanks.append(among(value.copy(), map(number, sorted(codes))))
        columns[f"c{position}"] = case([(each, exp.null()) for each in blanks], value)
    return columns


def _spaces() -> Sql:
    """Tabs and line ends go by code, as an editor would rewrite them inside a string."""
    spaces = text(" \u00a0")
    for control in "\t\n\r":
        spaces = exp.DPipe(this=spaces, expression=exp.Chr(expressions=[exp.Literal.number(ord(control))]))
    return spaces


def folding_stages(model: Model) -> list[tuple[str, dict[str, Sql]]]:
    """LOWER leaves non-ASCII letters alone in some engines, so those in the model's levels are folded by name."""
    pending: dict[str, list[tuple[str, str]]] = {}
    for position, feature in enumerate(model.encoder.columns, 1):
        known = (
            [*feature.levels, *feature.rare, *missing_markers(model.settings.data, feature.column)]
            if isinstance(feature, CategoryFeature)
            else []
        )
        letters = sorted({letter for level in known for letter in level if not letter.isascii()})
        pending[f"c{position}"] = [
            (each.upper(), each) for each in letters if each.upper() != each == each.upper().lower()
        ]
    stages: list[tuple[str, dict[str, Sql]]] = []
    for start in range(0, max(map(len, pending.values())), _FOLDS_A_STAGE):
        columns = {name: column(name) for name in pending}
        for name, pairs in pending.items():
            for upper, lower in pairs[start : start + _FOLDS_A_STAGE]:
                columns[name] = _replaced(columns[name], upper, lower)
        stages.append((f"folded_{len(stages) + 1}", columns))
    return stages


def features(model: Model) -> list[tuple[str, dict[str, Sql]]]:
    """Two stages: each column's values and indicators; then those and their ramps, centred and scaled."""
    encoder = model.encoder
    values: list[Sql] = []
    ramps, filled = [], []
    for position, feature in enumerate(encoder.columns, 1):
        source = column(f"c{position}")
        if isinstance(feature, CategoryFeature):
            markers = missing_markers(model.settings.data, feature.column)
            values += _category(feature, source, markers)
            filled.append(_indicator(among(source.copy(), _texts(markers)).not_()))
            continue
        for start, end in zip(feature.ramp_knots, feature.ramp_knots[1:], strict=False):
            ramps.append(rescaled(clamp(column(f"v{len(values) + 1}"), start, end), start, 1 / (end - start)))
        values += _number(feature, source)
        filled.append(_indicator(source.is_(exp.null()).not_()))
    encoded = {f"v{position}": exp.cast(value, "double", copy=False) for position, value in enumerate(values, 1)}
    raw = enumerate(zip([*map(column, encoded), *ramps], encoder.centres, encoder.scales, strict=True), 1)
    scaled = {f"x{position}": rescaled(value, centre, 1 / scale) for position, (value, centre, scale) in raw}
    return [
        ("encoded", encoded | {"filled": _indicator(total(filled) > 0)}),
        ("features", scaled | {"filled": column("filled")}),
    ]


def _number(feature: NumberFeature, source: Sql) -> list[Sql]:
    blank = source.is_(exp.null())
    absent = exp.or_(blank, among(source.copy(), map(number, feature.special))) if feature.special else blank.copy()
    branches = [(absent, number(feature.fill))]
    value = case(branches, interpolated(source, feature.knots, feature.normals) if feature.knots else source.copy())
    return [
        value,
        *[_indicator(blank)] * feature.flags_missing,
        *(_indicator(source.eq(number(code))) for code in feature.indicated),
    ]


def _category(feature: CategoryFeature, source: Sql, markers: frozenset[str]) -> list[Sql]:
    slots = [[level] for level in feature.levels] + [feature.rare] * bool(feature.rare)
    matches = [
        among(source.copy(), _texts(each for name in names for each in ([name] if name else markers)))
        for names in slots
    ]
    if feature.evidence is None:
        return list(map(_indicator, matches))
    return [case(zip(matches, map(number, feature.evidence), strict=False), number(0))]


def _texts(levels: Iterable[str]) -> list[Sql]:
    return [text(each) for level in sorted(levels) for each in spellings(level)]


def _indicator(condition: Sql) -> Sql:
    return case([(condition, exp.Literal.number(1))], exp.Literal.number(0))


def _replaced(value: Sql, old: str, new: str) -> Sql:
    return exp.Anonymous(this="REPLACE", expressions=[value, text(old), text(new)])

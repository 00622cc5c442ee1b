"""The lender's reason codes: which one each borrower gets for a column."""

from collections.abc import Iterable, Mapping, Sequence
from typing import NoReturn

import numpy as np

from svmscore.config.schema import Reason, Wording
from svmscore.core.arrays import Indices
from svmscore.core.errors import InputError, listed, quoted, set_option, suggestion
from svmscore.core.records import Record
from svmscore.features.summary import CategoryColumn, ColumnSummary, NumberColumn
from svmscore.formulas import expressions as ex
from svmscore.model.reasons import Effects
from svmscore.reading.columns.cells import code_number, matching_level, misspelling_of
from svmscore.reading.columns.spelling import level_name
from svmscore.reading.columns.values import MISSING_LEVEL, Column, Levels
from svmscore.reading.files.names import named

NO_CODE = ""


class Coded(Record):
    """A reason code and its wording."""

    code: str
    text: str


TO_CHECK = Coded(code="check", text="A value in the application needs to be checked")


def not_stated(column: str) -> Coded:
    """Our own reason for a blank. The lender's wordings are about values, so they would be false of it."""
    return Coded(code=f"missing:{column}", text=f"No value is known for {column}")


def not_recorded(column: str) -> Coded:
    """Our own reason for a special code that the lender has not worded."""
    return Coded(code=f"special:{column}", text=f"The record of {column} has a code in place of a value")


def unusual_level(column: str) -> Coded:
    """Our own reason for a level to which the lender gives no code."""
    return Coded(code=f"other:{column}", text=f"The answer for {column} is not one of the usual ones")


class SavedReason(Record):
    """One column's reason codes: its main one, and any for a blank, a side, a level or a special code."""

    code: str
    text: str
    blank_code: str  # for a blank, or a special code that has none of its own
    blank_text: str
    best: float | None = None  # the value that `low` is below, and `high` is above
    low: Coded | None = None
    high: Coded | None = None
    levels: dict[str, Coded] = {}
    special: list[tuple[float, Coded]] = []

    @property
    def texts(self) -> dict[str, str]:
        """The wording of every code that this column can give."""
        more = [*filter(None, [self.low, self.high]), *self.levels.values(), *(coded for _, coded in self.special)]
        texts = {self.code: self.text, self.blank_code: self.blank_text} | {coded.code: coded.text for coded in more}
        return {code: text for code, text in texts.items() if code != NO_CODE}

    def codes(self, feature: ColumnSummary, values: Column, places: Mapping[str, int]) -> Indices:
        """The code that this column would give each row, as its number in `places`."""
        if isinstance(values, Levels):
            by_level = {level: coded.code for level, coded in self.levels.items()} | {MISSING_LEVEL: self.blank_code}
            return np.array([places[by_level.get(name, self.code)] for name in values.names], int)[values.codes]
        assert isinstance(feature, NumberColumn)
        found = np.full(len(values), places[self.code])
        if self.best is not None:
            found = np.where(values < self.best, places[(self.low or self).code], places[(self.high or self).code])
        found[~feature.ordinary(values)] = places[self.blank_code]
        for number, coded in self.special:
            found[values == number] = places[coded.code]
        return found

    def codes_expression(self, feature: ColumnSummary, source: ex.Ref, places: Mapping[str, int]) -> ex.Expression:
        """The same choice as `codes`, as data for the exports."""
        branches: list[tuple[ex.Condition, str]] = [(ex.IsBlank(source), self.blank_code)]
        otherwise = self.code
        if isinstance(feature, CategoryColumn):
            for level, coded in self.levels.items():
                branches.append((ex.Among(source, [1 + feature.levels.index(level)]), coded.code))
        else:
            branches += [(ex.Among(source, [number]), coded.code) for number, coded in self.special]
            if feature.special:
                branches.append((ex.Among(source, feature.special), self.blank_code))
            if self.best is not None:
                branches.append((ex.Compare(source, "<", self.best), (self.low or self).code))
                otherwise = (self.high or self).code
        return ex.Case([(when, places[code]) for when, code in branches], places[otherwise])


def _require_wordings(reasons: Mapping[str, Reason], features: Sequence[ColumnSummary]) -> None:
    """Check that every column has a code, if any has.

    The error words each column that lacks one, truly but plainly, so that the next run passes.
    """
    lacking = [feature for feature in features if not named(feature.column, reasons)]
    if reasons and lacking:
        entries = {feature.column: _plain_wording(feature) for feature in lacking}
        whole = {name: reason.model_dump(exclude_defaults=True) for name, reason in reasons.items()} | entries
        raise InputError(
            f"reasons gives no code for {listed(entries, len(entries))}.\n"
            "Once there are codes, every column of the model needs one. Put your own codes and words in this: "
            f"{set_option('reasons', whole)}"
        )


def _plain_wording(feature: ColumnSummary) -> dict[str, object]:
    name = feature.column
    if isinstance(feature, CategoryColumn):
        return {"code": name, "text": f"The answer for {name} counts against the application"}
    sides = {side: {"code": f"{side}:{name}", "text": f"{name} is {side}"} for side in ("low", "high")}
    worse = {"up": "high", "down": "low"}.get(getattr(feature, "direction", ""))
    return dict(sides[worse] if worse else sides)


def saved_reasons(reasons: Mapping[str, Reason], effects: Effects) -> list[SavedReason]:
    """The lender's `reasons`, checked and ready to save: one for each of the model's columns, or none at all.

    Entries for other columns are passed over, so that one list can serve every model.
    """
    _require_wordings(reasons, effects.encoder.columns)
    given = [reason for name in effects.encoder.names if (reason := named(name, reasons))]
    texts: dict[str, str] = {}
    for reason in given:
        wordings = (reason, reason.blank, reason.low, reason.high, *reason.levels.values(), *reason.special.values())
        for wording in wordings:
            if not (wording and wording.code and wording.text):
                continue
            if texts.setdefault(wording.code, wording.text) != wording.text:
                raise InputError(f"reasons gives the code {quoted(wording.code)} two texts.\nGive each code one.")
    return [_saved(reason, position, effects, texts) for position, reason in enumerate(given)]


def source_codes(reasons: Mapping[str, Reason], sources: Iterable[str]) -> dict[str, Coded]:
    """The lender's code for a blank, in each of these source columns that has one."""
    codes = {}
    for name in sources:
        reason = named(name, reasons)
        if reason and reason.blank:
            codes[name] = Coded(code=reason.blank.code, text=reason.blank.text)
    return codes


def _saved(given: Reason, position: int, effects: Effects, texts: Mapping[str, str]) -> SavedReason:
    """One column's reason, checked against that column, with our own wordings where the lender's would be false."""
    feature = effects.encoder.columns[position]

    def coded(wording: Wording | Reason) -> Coded:
        code = wording.code or NO_CODE
        return Coded(code=code, text=texts.get(code, ""))

    main = coded(given)
    if main.code == NO_CODE and isinstance(feature, CategoryColumn):
        main = unusual_level(feature.column)
    blank = coded(given.blank) if given.blank else not_stated(feature.column)
    saved = SavedReason(code=main.code, text=main.text, blank_code=blank.code, blank_text=blank.text)
    if isinstance(feature, CategoryColumn):
        levels = {level: coded(wording) for level, wording in _by_level(given, feature).items()}
        return saved.model_copy(update={"levels": levels})
    if given.levels:
        _refuse(feature, "is a number, so it has no levels", "Use low and high, or special.")
    if not given.code and not (given.low and given.high):
        _refuse(feature, "has no code", "Give a code, or one under both low and high.")
    for text in given.special:
        if code_number(text) not in feature.special:
            _refuse(feature, f"has no special code {quoted(text)}", "Declare it in data.special, and train again.")
    special = {} if given.blank else dict.fromkeys(feature.special, not_recorded(feature.column))
    special |= {code_number(text): coded(wording) for text, wording in given.special.items()}
    update: dict[str, object] = {"special": list(special.items())}
    if given.low or given.high:
        update |= {"best": effects.best_value(position)}
        update |= {"low": given.low and coded(given.low), "high": given.high and coded(given.high)}
    return saved.model_copy(update=update)


def _by_level(given: Reason, feature: CategoryColumn) -> dict[str, Wording]:
    """The lender's wording for each level of a category that has one.

    A merged group's name stands for its levels. A rare level has no value, and so no wording, of its own.
    """
    if given.low or given.high or given.special:
        _refuse(feature, "is a category, so it has no low, high or special", "Word its levels under `levels`.")
    merged = {level_name(name): group for name, group in getattr(feature, "merged", {}).items()}
    known = feature.known_levels
    found: dict[str, Wording] = {}
    # The groups go first, so that a level's own wording replaces its group's.
    for name, wording in sorted(given.levels.items(), key=lambda entry: level_name(entry[0]) not in merged):
        level = matching_level(level_name(name), known)
        may_be_rare = feature.usual["unseen"] > 0 and not misspelling_of(level_name(name), known)
        if level is None and level_name(name) not in merged and not may_be_rare:
            _refuse(feature, f"has no level {quoted(name)}", suggestion(name, [*merged, *known]))
        members = merged.get(level_name(name), [level])
        found |= {member: wording for member in members if member in feature.levels and member != MISSING_LEVEL}
    if not given.code and set(feature.levels) - {MISSING_LEVEL, *found}:
        _refuse(feature, "has no code", "Give a code, or one for each of its levels.")
    return found


def _refuse(feature: ColumnSummary, cause: str, remedy: str) -> NoReturn:
    raise InputError(f"reasons: column {quoted(feature.column)} {cause}.\n{remedy}")


def code_places(texts: Mapping[str, str]) -> dict[str, int]:
    """A number for each reason code: from 1, in the order that breaks ties, and 0 for no code."""
    return {code: place for place, code in enumerate([NO_CODE, *texts])}

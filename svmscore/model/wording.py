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
    code: str
    text: str


TO_CHECK = Coded(code="check", text="A value in the application needs to be checked")


def not_stated(column: str) -> Coded:
    """Our own wordings are for whoever the lender's, which are about values, would be false of."""
    return Coded(code=f"missing:{column}", text=f"No value is known for {column}")


def not_recorded(column: str) -> Coded:
    return Coded(code=f"special:{column}", text=f"The record of {column} has a code in place of a value")


def unusual_level(column: str) -> Coded:
    return Coded(code=f"other:{column}", text=f"The answer for {column} is not one of the usual ones")


class SavedReason(Record):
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
        more = [*filter(None, [self.low, self.high]), *self.levels.values(), *(each for _, each in self.special)]
        texts = {self.code: self.text, self.blank_code: self.blank_text} | {each.code: each.text for each in more}
        return {code: text for code, text in texts.items() if code != NO_CODE}

    def codes(self, feature: ColumnSummary, values: Column, places: Mapping[str, int]) -> Indices:
        """The place of each row's code."""
        if isinstance(values, Levels):
            by_level = {level: each.code for level, each in self.levels.items()} | {MISSING_LEVEL: self.blank_code}
            return np.array([places[by_level.get(name, self.code)] for name in values.names], int)[values.codes]
        assert isinstance(feature, NumberColumn)
        found = np.full(len(values), places[self.code])
        if self.best is not None:
            found = np.where(values < self.best, places[(self.low or self).code], places[(self.high or self).code])
        found[~feature.ordinary(values)] = places[self.blank_code]
        for number, own in self.special:
            found[values == number] = places[own.code]
        return found

    def codes_expression(self, feature: ColumnSummary, source: ex.Ref, places: Mapping[str, int]) -> ex.Expression:
        branches: list[tuple[ex.Condition, str]] = [(ex.IsBlank(source), self.blank_code)]
        otherwise = self.code
        if isinstance(feature, CategoryColumn):
            branches += [
                (ex.Among(source, [1 + feature.levels.index(level)]), own.code) for level, own in self.levels.items()
            ]
        else:
            branches += [(ex.Among(source, [number]), own.code) for number, own in self.special]
            if feature.special:
                branches.append((ex.Among(source, feature.special), self.blank_code))
            if self.best is not None:
                branches.append((ex.Compare(source, "<", self.best), (self.low or self).code))
                otherwise = (self.high or self).code
        return ex.Case([(when, places[code]) for when, code in branches], places[otherwise])


def _require_wordings(reasons: Mapping[str, Reason], features: Sequence[ColumnSummary]) -> None:
    """The error words each column that lacks a code, truly but plainly, so that the next run passes."""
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
    """For each column. Entries for other columns are passed over, so that one list can serve every model."""
    _require_wordings(reasons, effects.encoder.columns)
    given = [own for name in effects.encoder.names if (own := named(name, reasons))]
    texts: dict[str, str] = {}
    for own in given:
        for each in (own, own.blank, own.low, own.high, *own.levels.values(), *own.special.values()):
            if each and each.code and each.text and texts.setdefault(each.code, each.text) != each.text:
                raise InputError(f"reasons gives the code {quoted(each.code)} two texts.\nGive each code one.")
    return [_saved(own, position, effects, texts) for position, own in enumerate(given)]


def source_codes(reasons: Mapping[str, Reason], sources: Iterable[str]) -> dict[str, Coded]:
    blanks = {name: own.blank for name in sources if (own := named(name, reasons))}
    return {name: Coded(code=each.code, text=each.text) for name, each in blanks.items() if each}


def _saved(given: Reason, position: int, effects: Effects, texts: Mapping[str, str]) -> SavedReason:
    feature = effects.encoder.columns[position]

    def coded(wording: Wording | Reason) -> Coded:
        code = wording.code or NO_CODE
        return Coded(code=code, text=texts.get(code, ""))

    own = coded(given)
    if own.code == NO_CODE and isinstance(feature, CategoryColumn):
        own = unusual_level(feature.column)
    blank = coded(given.blank) if given.blank else not_stated(feature.column)
    saved = SavedReason(code=own.code, text=own.text, blank_code=blank.code, blank_text=blank.text)
    if isinstance(feature, CategoryColumn):
        levels = {level: coded(each) for level, each in _by_level(given, feature).items()}
        return saved.model_copy(update={"levels": levels})
    if given.levels:
        _refuse(feature, "is a number, so it has no levels", "Use low and high, or special.")
    if not given.code and not (given.low and given.high):
        _refuse(feature, "has no code", "Give a code, or one under both low and high.")
    for text in given.special:
        if code_number(text) not in feature.special:
            _refuse(feature, f"has no special code {quoted(text)}", "Declare it in data.special, and train again.")
    special = {} if given.blank else dict.fromkeys(feature.special, not_recorded(feature.column))
    special |= {code_number(text): coded(each) for text, each in given.special.items()}
    update: dict[str, object] = {"special": list(special.items())}
    if given.low or given.high:
        update |= {"best": effects.best_value(position)}
        update |= {"low": given.low and coded(given.low), "high": given.high and coded(given.high)}
    return saved.model_copy(update=update)


def _by_level(given: Reason, feature: CategoryColumn) -> dict[str, Wording]:
    """A merged group's name stands for its levels. A rare level has no value, and so no wording, of its own."""
    if given.low or given.high or given.special:
        _refuse(feature, "is a category, so it has no low, high or special", "Word its levels under `levels`.")
    merged = {level_name(name): group for name, group in getattr(feature, "merged", {}).items()}
    known = [*feature.levels, *feature.rare]
    found: dict[str, Wording] = {}
    for name, wording in sorted(given.levels.items(), key=lambda each: level_name(each[0]) not in merged):
        level = matching_level(level_name(name), known)
        may_be_rare = feature.usual["unseen"] > 0 and not misspelling_of(level_name(name), known)
        if level is None and level_name(name) not in merged and not may_be_rare:
            _refuse(feature, f"has no level {quoted(name)}", suggestion(name, [*merged, *known]))
        members = merged.get(level_name(name), [level])
        found |= {each: wording for each in members if each in feature.levels and each != MISSING_LEVEL}
    if not given.code and set(feature.levels) - {MISSING_LEVEL, *found}:
        _refuse(feature, "has no code", "Give a code, or one for each of its levels.")
    return found


def _refuse(feature: ColumnSummary, cause: str, remedy: str) -> NoReturn:
    raise InputError(f"reasons: column {quoted(feature.column)} {cause}.\n{remedy}")


def code_places(texts: Mapping[str, str]) -> dict[str, int]:
    """From 1, in the order that breaks ties; 0 for no code."""
    return {code: place for place, code in enumerate([NO_CODE, *texts])}

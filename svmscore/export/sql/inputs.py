"""The SQL stages from raw columns, stored as text or as numbers, to the scoring function's inputs."""

import sys
from collections.abc import Iterator, Mapping
from functools import cache

from sqlglot import exp

from svmscore.export.spellings import grouped, has_line_ends, meanings, spelt, spelt_as_numbers
from svmscore.export.sql.dialects import Dialect, character
from svmscore.export.sql.expressions import Sql, among, call, case, chunked, column, value_of
from svmscore.formulas import expressions as ex
from svmscore.reading.files.mixed import numeric_codes

MISREAD = "misread"  # 1 in a row that has a word among numbers
_FOLDS_A_STAGE = 12  # SQLite's parser allows little nesting
_BOOLEANS = {"true": "1", "false": "0"}  # as some engines store them

SqlStage = tuple[str, dict[str, Sql]]  # its name, and its columns


def input_stages(inputs: list[ex.Input], dialect: Dialect) -> list[SqlStage]:
    """The stages that turn the raw columns into the program's inputs, and set MISREAD.

    A column of plain numbers is read in the first stage. One with words to match is folded to lower case first.
    """
    worded = [
        source
        for source in inputs
        if source.slots is not None or source.recode or not "".join(source.markers).isascii()
    ]
    cleaned = dict[str, Sql]()
    read = dict[str, Sql]()
    misread_early = list[Sql]()
    misread_late = [column(MISREAD).eq(1)]
    for source in inputs:
        raw = column(source.column)
        if source not in worded:
            words = exp.Lower(this=dialect.trimmed(dialect.text(raw.copy())))
            cleaned[source.name] = _number(source, raw, words, dialect, misread_early)
            continue
        cleaned[source.name] = _words(source, dialect)
        if source.slots is None:
            cleaned[f"{source.name}_raw"] = raw
            read[source.name] = _number(
                source, column(f"{source.name}_raw"), column(source.name), dialect, misread_late
            )
        else:
            read[source.name] = _slot(source)
    cleaned[MISREAD] = _any(misread_early)
    read[MISREAD] = _any(misread_late)
    return [("cleaned", cleaned), *_folding_stages(worded), ("read", read)]


def _any(conditions: list[Sql]) -> Sql:
    """1 if any of the conditions holds, and otherwise 0."""
    return case([(chunked(exp.Or, conditions), value_of(1))] if conditions else [], value_of(0))


def _words(source: ex.Input, dialect: Dialect) -> Sql:
    """A column's text, trimmed and in lower case, with LF for each line end if its levels have any."""
    text = dialect.trimmed(dialect.text(column(source.column)))
    if has_line_ends(source):
        text = call("REPLACE", text, exp.DPipe(this=character("\r"), expression=character("\n")), character("\n"))
        text = call("REPLACE", text, character("\r"), character("\n"))
    # Engines differ over the lower case of İ, and none agrees with Python.
    return exp.Lower(this=dialect.undotted(text) if dialect.ascii_only else _replaced(text, "İ", "İ".lower()))


def _number(source: ex.Input, raw: Sql, words: Sql, dialect: Dialect, misread: list[Sql]) -> Sql:
    """A column of numbers or dates, as a double. Adds to `misread` the condition under which the cast is wrong."""
    if source.date:
        return _date(source, source.date.real, exp.Lower(this=dialect.trimmed(dialect.iso_text(raw))), misread)
    digits = _replaced(dialect.text(raw), "%", "") if source.percent else raw
    value = exp.cast(digits, "double") if source.percent else dialect.double(digits)
    branches = _matches(words, spelt(meanings(source)))
    wrong = dialect.misread(digits.copy())
    if wrong is not None:
        known_words = [(when.copy(), value_of(0)) for when, _ in branches]
        misread.append(case([*known_words, (wrong, value_of(1))], value_of(0)).eq(1))
    if source.recode:
        branches += _matches(_bare(words), spelt_as_numbers(source.recode))
    if codes := numeric_codes(source.markers):
        branches.append((among(value.copy(), map(value_of, sorted(codes))), exp.null()))
    return case(branches, value)


def _date(source: ex.Input, real: tuple[float, float] | None, words: Sql, misread: list[Sql]) -> Sql:
    """An ISO date as the number YYYYMMDD, or NULL outside the range `real`. Other text goes into `misread`."""
    blanks = [(words.is_(exp.null()), exp.null()), *_matches(words, spelt(meanings(source)))]
    is_iso = words.like("____-__-__%")
    fine = [*(when.copy() for when, _ in blanks), is_iso.copy()]
    misread.append(case([(when, value_of(0)) for when in fine], value_of(1)).eq(1))
    digits = _replaced(exp.Substring(this=words.copy(), start=value_of(1), length=value_of(10)), "-", "")
    packed = exp.cast(digits, "double")
    if real:
        packed = case([(packed.copy().between(value_of(real[0]), value_of(real[1])), packed)])
    return case([*blanks, (is_iso, packed)])


def _slot(source: ex.Input) -> Sql:
    """The number that a category's level stands for."""
    words = column(source.name)
    levels = meanings(source)
    codes = spelt_as_numbers({digit: levels[word] for word, digit in _BOOLEANS.items() if word in levels} | levels)
    blank = (words.is_(exp.null()), exp.null())
    return case([blank, *_matches(words, spelt(levels)), *_matches(_bare(words), codes)], value_of(source.unseen))


def _matches(words: Sql, spellings: Mapping[str, float | None]) -> list[tuple[Sql, Sql]]:
    """A branch of a CASE for each meaning, which holds if the words are one of its spellings."""
    return [
        (among(words.copy(), map(value_of, texts)), exp.null() if meaning is None else value_of(meaning))
        for meaning, texts in grouped(spellings)
    ]


def _bare(words: Sql) -> Sql:
    """The text without the zeros that end its decimals."""
    bare = words.copy()
    for ending in "0.":
        bare = exp.Trim(this=bare, expression=value_of(ending), position="TRAILING")
    return case([(words.like("%.%"), bare)], words.copy())


def _folding_stages(worded: list[ex.Input]) -> Iterator[SqlStage]:
    """The stages that lower the non-ASCII letters of the model's levels, which LOWER leaves alone in some engines."""
    pending = {}
    for source in worded:
        letters = sorted({letter for level in spelt(meanings(source)) for letter in level if not letter.isascii()})
        pending[source.name] = [(capital, letter) for letter in letters for capital in _capitals().get(letter, ())]
    most_folds = max(map(len, pending.values()), default=0)
    for number, start in enumerate(range(0, most_folds, _FOLDS_A_STAGE), 1):
        columns = {name: column(name) for name in pending}
        for name, pairs in pending.items():
            for upper, lower in pairs[start : start + _FOLDS_A_STAGE]:
                columns[name] = _replaced(columns[name], upper, lower)
        yield f"folded_{number}", columns


@cache
def _capitals() -> dict[str, list[str]]:
    """For each lower-case letter, the non-ASCII letters that fold to it."""
    found = {"σ": ["ς"]}
    for letter in map(chr, range(0x80, min(sys.maxunicode, 0x1FFFF))):
        if letter.lower() != letter:
            found.setdefault(letter.lower(), []).append(letter)
    return found


def _replaced(value: Sql, old: str, new: str) -> Sql:
    return call("REPLACE", value, value_of(old), value_of(new))

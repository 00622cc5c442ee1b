"""The special codes that the training rows show, though nobody declared them."""

from collections.abc import Iterable, Mapping

import numpy as np

from svmscore.config.schema import Data
from svmscore.core.arrays import Indices
from svmscore.core.errors import quoted
from svmscore.core.notices import Notice
from svmscore.core.threads import on_threads
from svmscore.features.codes import likely_codes
from svmscore.formulas.tree import Node
from svmscore.reading.columns.cells import code_number, code_text, recoding, special_codes
from svmscore.reading.columns.values import Columns
from svmscore.reading.files.names import find_column, for_column


def found_codes(columns: Columns, rows: Indices | slice, data: Data) -> dict[str, list[str]]:
    """A column with its own entry in `data.special`, even an empty one, has been answered for."""
    answered = list(data.special) if isinstance(data.special, dict) else []
    names = [
        name for name, values in columns.items() if isinstance(values, np.ndarray) and not find_column(name, answered)
    ]

    def codes_of(name: str) -> list[str]:
        values = np.asarray(columns[name])[rows]
        known = [*special_codes(data, name), *recoding(data, name).values()]
        return list(map(code_text, likely_codes(np.where(np.isin(values, known), np.nan, values) if known else values)))

    return {name: codes for name, codes in zip(names, on_threads(codes_of, names), strict=True) if codes}


def unspoken_codes(columns: Columns, trees: Iterable[Node], data: Data) -> dict[str, list[str]]:
    """The codes in the columns that some conditions read. One that they spell out, as dpd = 999 does, is meant."""
    nodes = (node for tree in trees for node in tree.walk() if node.op in ("number", "in"))
    spelt_out = {abs(number) for node in nodes for number in node.numbers}
    found = {
        name: [code for code in codes if abs(code_number(code)) not in spelt_out]
        for name, codes in found_codes(columns, slice(None), data).items()
    }
    return {name: codes for name, codes in found.items() if codes}


def with_codes(data: Data, found: Mapping[str, list[str]], columns: Iterable[str]) -> list[str] | dict[str, list[str]]:
    """`data.special`, with these codes too. `columns` are those that one list for all would reach."""
    if not found:
        return data.special
    declared = (
        data.special if isinstance(data.special, dict) else dict.fromkeys(columns if data.special else (), data.special)
    )
    return declared | {name: [*for_column(data.special, name), *codes] for name, codes in found.items()}


def found_codes_notes(found: Mapping[str, list[str]], treatment: str | None) -> list[Notice]:
    """`treatment` says what is done with the codes; None if they were left as amounts."""
    notices = []
    for name, codes in found.items():
        values = ", ".join(codes)
        if treatment:
            finding = f"column {quoted(name)} has {values} as special codes, which {treatment}."
            remedy = "If they are amounts:"
        else:
            finding = f"column {quoted(name)} has {values} as amounts, though they look like special codes."
            remedy = "If they are codes:"
        mend = {"data.special": {name: [] if treatment else codes}}
        notices.append(Notice("possible-special", finding, name, remedy, mend))
    return notices

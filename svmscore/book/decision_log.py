"""What was really decided: the rows that `bucket` or an export wrote when each application came in."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from svmscore.config.schema import Reading
from svmscore.core.arrays import Indices, Mask
from svmscore.core.errors import InputError, quoted
from svmscore.model.lending import DECISIONS
from svmscore.reading.columns.cells import as_levels
from svmscore.reading.columns.ids import are_blank_ids, id_keys, loose_id, many_match_loosely
from svmscore.reading.files.batch import USUAL_MISSING, BadRow, Batch, Source, name_of
from svmscore.reading.files.mixed import as_text
from svmscore.reading.files.names import find_column, require_column
from svmscore.reading.files.reader import open_source

UNLOGGED = -1
_OPTIONAL = ("rule", "points", "model_id")


@dataclass(frozen=True)
class Logged:
    """A log's entry for each row of a book."""

    ids: pa.Array
    decisions: Indices  # positions in DECISIONS, or UNLOGGED
    texts: dict[str, pa.Array]  # the log's `rule`, `points` and `model_id`; empty where it has none

    def __getitem__(self, rows: Indices) -> "Logged":
        texts = {name: cells.take(rows) for name, cells in self.texts.items()}
        return Logged(self.ids.take(rows), self.decisions[rows], texts)

    def fired(self) -> dict[str, Mask]:
        """The rows in which each rule fired, by its code. One that was left undecided did not."""
        encoded = self.texts["rule"].dictionary_encode()
        by_text = [text.split(";") for text in encoded.dictionary.to_pylist()]
        codes = sorted({code.removesuffix("?") for listed in by_text for code in listed if code})
        return {code: np.array([code in listed for listed in by_text])[encoded.indices.to_numpy()] for code in codes}


@dataclass(frozen=True)
class DecisionLog:
    """The logged decisions of one or more files. If an id has several entries, the last counts."""

    name: str
    entries: pa.Table  # id, decision and the optional columns, in the order read

    @classmethod
    def read(cls, paths: Sequence[str], id_name: str | None) -> "DecisionLog":
        """Read the logs at these paths, whose column of ids is `id_name`."""
        if id_name is None:
            raise InputError("--decisions is joined by id, but the model knows none.\nName it: --set data.id=COLUMN")
        names = []
        tables = []
        for path in paths:
            with open_source(path, Reading(), [id_name, "decision"]) as source:
                found = {"id": require_column(id_name, source.columns, source.name, "--decisions")}
                found["decision"] = require_column("decision", source.columns, source.name, "--decisions")
                found |= {name: column for name in _OPTIONAL if (column := find_column(name, source.columns))}
                source.needed = set(found.values())
                tables += [_entries(batch, source, found) for batch in source.batches]
            names.append(source.name)
        if not sum(map(len, tables)):
            raise InputError(f"{name_of(names)} has no rows under its header.")
        return cls(name_of(names), pa.concat_tables(tables))

    def for_rows(self, ids: pa.Array, data: str) -> Logged:
        """The log's entry for each of these ids. `data` is the name of their file, for errors."""
        ids = id_keys(ids)
        latest_first = self.entries.take(np.arange(len(self.entries))[::-1])
        places = pc.index_in(ids, latest_first["id"].combine_chunks())
        self._require_alike(ids.filter(pc.is_null(places)), len(ids), data)
        rows = latest_first.take(places)
        texts = {name: rows[name].combine_chunks().fill_null("") for name in _OPTIONAL}
        return Logged(ids, rows["decision"].fill_null(UNLOGGED).to_numpy(), texts)

    def _require_alike(self, unlogged: pa.Array, rows: int, data: str) -> None:
        """Raise an error if the log has none of the ids, or has many of them only in another spelling."""
        if not len(unlogged):
            return
        loosely = {loose_id(logged): logged for logged in self.entries["id"].to_pylist()}
        near = [text for text in unlogged.to_pylist() if text and loose_id(text) in loosely]
        if many_match_loosely(len(near), rows):
            raise InputError(
                f"{len(near):,} ids in {data}, such as {quoted(near[0])}, differ from those in {self.name} only by "
                "leading zeros or case.\nSave the ids as text, alike in both files."
            )
        if len(unlogged) == rows:
            raise InputError(
                f"{self.name} and {data} have no id in common: one has {quoted(self.entries['id'][0].as_py())}, and "
                f"the other {quoted(unlogged[0].as_py())}.\nCheck that they are of the same applications, and data.id."
            )


def _entries(batch: Batch, source: Source, found: dict[str, str]) -> pa.Table:
    """A batch of a log as entries. `found` gives the file's name for each column that it has."""
    if batch.malformed:
        raise source.error(batch.malformed[0])

    def text_of(name: str) -> pa.Array:
        """A column as text, without the apostrophe that `bucket` puts before what a spreadsheet would run."""
        if name not in found:
            return pa.repeat("", len(batch))
        return pc.replace_substring_regex(as_text(batch.column(found[name])), "^'([-+=@])", r"\1")

    ids = id_keys(text_of("id"))
    is_blank = are_blank_ids(ids)
    if is_blank.any():
        cause = f"column {quoted(found['id'])} is blank, but each decision needs its id"
        raise source.error(BadRow(int(batch.lines[is_blank.argmax()]), cause, "Fill it in, or remove the row."))
    levels = as_levels(batch.column(found["decision"]), USUAL_MISSING)
    # An export gives no decision to a row that it can't read.
    known = {name: place for place, name in enumerate(DECISIONS.tolist())} | {"": UNLOGGED}
    is_odd = ~levels.isin(known)
    if is_odd.any():
        row = int(is_odd.argmax())
        cause = f"column {quoted(found['decision'])} holds {quoted(levels.names[levels.codes[row]])}"
        raise source.error(BadRow(int(batch.lines[row]), cause, "In a log it is approve, refer or decline."))
    decisions = np.array([known.get(name, UNLOGGED) for name in levels.names], np.int8)[levels.codes]
    return pa.table({"id": ids, "decision": decisions, **{name: text_of(name) for name in _OPTIONAL}})

"""A training or test file, with the outcomes of data.outcomes in place of its own."""

from dataclasses import dataclass, replace

import numpy as np
import pyarrow as pa

from svmscore.config.schema import Data, Settings
from svmscore.core.arrays import Indices
from svmscore.core.errors import CheckFailed, InputError
from svmscore.model.history import OutcomeFacts
from svmscore.outcomes.file import OutcomesFile
from svmscore.outcomes.matching import ABSENT, Join, OutcomeIndex
from svmscore.reading.columns.spelling import level_name
from svmscore.reading.files.batch import no_rows_error
from svmscore.reading.files.mixed import as_text
from svmscore.reading.files.names import find_column
from svmscore.reading.files.reader import Table


@dataclass(frozen=True)
class JoinedTable:
    """A table of DATA with its outcomes joined, and the settings that describe it then."""

    table: Table
    settings: Settings  # naming the target, its labels and the id as the joined table has them
    index: OutcomeIndex | None = None
    places: Indices | None = None  # each row's in the file of outcomes, or ABSENT

    @classmethod
    def of(cls, table: Table, settings: Settings) -> "JoinedTable":
        """Join the file that data.outcomes names to a table. If it names none, the table is kept as it is."""
        data = settings.data
        if not data.outcomes:
            return cls(table, settings)
        file = OutcomesFile(data, data.target, data.id)
        if file.is_ours and not settings.task_traits.weighs_classes:
            raise InputError(f"{file.name} holds defaults, which do not apply to task: {settings.task}.")
        if file.as_of and data.infer_from:
            raise InputError(
                f"{file.name} follows loans that were already on the book, so nobody in it was declined.\n"
                "Leave out --infer-from."
            )
        index = OutcomeIndex(file)
        settings = settings.with_data(**_implied_settings(file, Join(index, table.source, data, data.id), settings))
        joined, places = with_outcomes(table, index, settings.data)
        return cls(joined, settings, index, places)

    @property
    def file(self) -> OutcomesFile | None:
        return self.index.file if self.index else None

    def facts(self, lines: Indices) -> OutcomeFacts | None:
        """What a model keeps of the file of outcomes, if it is fitted to these rows of the table."""
        if self.file is None or self.places is None:
            return None
        places = self.places[lines]
        return self.file.facts(places[places != ABSENT])


def _implied_settings(file: OutcomesFile, join: Join, settings: Settings) -> dict[str, object]:
    """The `data` keys that follow from the join. Neither the id nor the as-of period is a predictor."""
    data = settings.data
    drop = list(data.drop)
    changes: dict[str, object] = {"target": data.target or file.target, "id": data.id or join.key, "drop": drop}
    if data.id and not find_column(data.id, [join.key]):
        drop.append(join.key)
    if join.period and (data.date or settings.split.date):
        drop.append(join.period)
    elif join.period:
        changes["date"] = join.period
    if file.is_ours:
        bad = data.bad[0] if data.bad else "1"
        unlike_bad = "1" if level_name(bad) == "0" else "0"
        good = data.good[0] if data.good else unlike_bad
        changes |= {"bad": [bad], "good": [good]}
    return changes


def with_outcomes(table: Table, index: OutcomeIndex, data: Data) -> tuple[Table, Indices]:
    """The table with the file's outcomes as its target; and each of its rows' places in that file."""
    file = index.file
    source = table.source
    join = Join(index, source, data, data.id)
    rows = join.snapshots(table.rows)
    if not len(rows):
        raise no_rows_error([source])
    places, matches = join.match(rows)
    notices = list(matches.notices(file, source.name))
    if not matches.booked:  # there is nothing to go on with, whatever is allowed
        raise CheckFailed("\n".join(f"[{notice.code}] {notice.message}" for notice in notices if notice.is_warning))

    labels = as_text(file.table.rows.column(file.target))
    if file.is_ours:
        assert data.good and data.bad
        labels = pa.array([*data.good, *data.bad, ""]).take(np.nan_to_num(file.defaults(), nan=2).astype(int))
    joined = labels.take(pa.array(places, mask=places == ABSENT)).fill_null("")
    source = replace(source, remarks=[*source.remarks, *notices])
    target = find_column(str(data.target), source.columns) or str(data.target)
    return Table(source, rows).with_column(target, joined), places

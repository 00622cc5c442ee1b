"""A training or test file, with the outcomes of data.outcomes in place of its own."""

from dataclasses import dataclass, replace

import numpy as np
import pyarrow as pa

from svmscore.columns.spelling import level_name
from svmscore.config.schema import Data, Settings
from svmscore.data.outcomes_file import ABSENT, OutcomesFile
from svmscore.errors import CheckFailed, InputError
from svmscore.files.mixed import as_text
from svmscore.files.names import find_column
from svmscore.files.reader import Table


@dataclass(frozen=True)
class JoinedTable:
    table: Table
    settings: Settings  # naming the target, its labels and the id as the joined table has them
    file: OutcomesFile | None = None

    @classmethod
    def of(cls, table: Table, settings: Settings) -> "JoinedTable":
        data = settings.data
        if not data.outcomes:
            return cls(table, settings)
        file = OutcomesFile(data, data.target, data.id)
        if file.is_ours and not settings.task_traits.weighs_classes:
            raise InputError(f"{file.name} holds defaults, which do not apply to task: {settings.task}.")
        key = file.key_in(table.source, data.id)
        changes: dict[str, object] = {"target": data.target or file.target, "id": data.id or key}
        if data.id and not find_column(data.id, [key]):
            changes["drop"] = [*data.drop, key]
        if file.is_ours:
            bad = data.bad[0] if data.bad else "1"
            good = data.good[0] if data.good else str(int(level_name(bad) == "0"))
            changes |= {"bad": [bad], "good": [good]}
        settings = settings.with_data(**changes)
        return cls(with_outcomes(table, file, settings.data), settings, file)


def with_outcomes(table: Table, file: OutcomesFile, data: Data) -> Table:
    source = table.source
    places, matches = file.match(table.rows.column(file.key_in(source, data.id)))
    notices = list(file.notices(matches, source.name))
    if not matches.booked:  # there is nothing to go on with, whatever is allowed
        raise CheckFailed("\n".join(f"[{each.code}] {each.message}" for each in notices if each.is_warning))

    labels = as_text(file.table.rows.column(file.target))
    if file.is_ours:
        assert data.good and data.bad
        labels = pa.array([*data.good, *data.bad, ""]).take(np.nan_to_num(file.defaults(), nan=2).astype(int))
    joined = labels.take(pa.array(places, mask=places == ABSENT)).fill_null("")

    own = find_column(str(data.target), source.columns)
    target = own or str(data.target)
    cells = table.rows.cells.drop_columns([own] if own else []).append_column(target, joined)
    value_labels = {name: codes for name, codes in source.value_labels.items() if name != own}
    source = replace(source, columns=cells.column_names, value_labels=value_labels, remarks=[*source.remarks, *notices])
    return Table(source, replace(table.rows, cells=cells))

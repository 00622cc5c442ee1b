"""The columns of `--output`: what names a row, what is copied, and what the model gives."""

from collections.abc import Sequence

import pyarrow as pa

from svmscore.errors import InputError, quoted
from svmscore.files.mixed import as_text
from svmscore.model.fitted import RiskModel
from svmscore.model.lending import APPROVE
from svmscore.scoring.citations import Citations, ReasonTally
from svmscore.scoring.file import Scored, ScoredFile
from svmscore.scoring.rows import scored_columns, scored_schema


class RowBuilder:
    def __init__(self, file: ScoredFile, keep: Sequence[str], reasons: int, path: str | None, writing: bool) -> None:
        """`path` goes in a column of its own, where there are several files."""
        self.model = file.scorer.model
        self.reasons = reasons
        self.path = path
        self.id = file.id_column if writing else None
        kept = {name: file.column(name, "--keep") for name in keep}
        copied = ({str(file.scorer.schema.id): self.id} if self.id else {}) | {
            name: found for name, found in kept.items() if found != self.id
        }
        self.copied = list(copied.values())
        self.cited = ReasonTally()  # among those not approved

        fields = [("file", pa.string())] if self.path else []
        if not self.id:
            fields.append(("row", pa.int64()))
        fields += [(name, pa.string()) for name in copied]
        self.schema = pa.schema([*fields, *scored_schema(self.model, self.reasons)])
        for name in copied:
            if self.schema.names.count(name) > 1:
                raise InputError(
                    f"column {quoted(name)} can't be copied to the output, which has its own {name}.\nRename it."
                )

    def columns(self, scored: Scored) -> list[pa.Array]:
        columns = [pa.repeat(self.path, len(scored.scores))] if self.path else []
        columns += [] if self.id else [scored.numbers]
        columns += [as_text(scored.batch.column(name)) for name in self.copied]
        rows = scored.assessed
        model = self.model
        cited = Citations.of(model, rows, self.reasons) if self.reasons else None
        if cited and isinstance(model, RiskModel):
            decisions = model.decide(rows)
            tallied = (
                cited
                if model.lending.reason_codes or not model.lending.rules
                else Citations.to_tally(model, rows, self.reasons)
            )
            self.cited.note(tallied, rows, decisions != APPROVE)

        return [*columns, *scored_columns(model, rows, cited).values()]

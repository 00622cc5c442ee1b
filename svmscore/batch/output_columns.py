"""The columns of `--output`: what names a row, what is copied, and what the models give."""

from collections.abc import Sequence

import pyarrow as pa

from svmscore.batch.loss import expected_losses
from svmscore.batch.routed import Routed, RoutedFile, routed_schema, unrouted_columns
from svmscore.book.citations import Citations, ReasonTally
from svmscore.book.scored_file import ScoredBatch
from svmscore.book.scored_rows import scored_columns
from svmscore.core.arrays import Indices
from svmscore.core.errors import InputError, quoted
from svmscore.model.fitted import RiskModel
from svmscore.model.lending import APPROVE
from svmscore.reading.files.batch import Batch
from svmscore.reading.files.mixed import as_text

EXPECTED_LOSS = "expected_loss"


class RowBuilder:
    """Makes the scored rows of one file."""

    def __init__(
        self, routed: RoutedFile, keep: Sequence[str], reasons: int, path: str | None, writing: bool, has_loss: bool
    ) -> None:
        """Settle the output's columns. `path` is given if there are several files, and goes in a column of its own."""
        self.setups = [file.setup for file in routed.files]
        self.reasons = reasons
        self.path = path
        ids = [(str(file.setup.schema.id), file.id_column) for file in routed.files if writing and file.id_column]
        self.copied = {name: str(found) for name, found in ids[:1]}  # the file's spelling, by the output's
        self.has_id = bool(ids)
        kept = {name: routed.files[0].column(name, "--keep") for name in keep}
        self.copied |= {name: found for name, found in kept.items() if found not in self.copied.values()}
        self.cited = [ReasonTally() for _ in self.setups]  # among those not approved

        fields = [("file", pa.string())] if self.path else []
        if not self.has_id:
            fields.append(("row", pa.int64()))
        fields += [(name, pa.string()) for name in self.copied]
        schema = routed_schema(self.setups, reasons)
        if has_loss:
            schema = schema.insert(schema.get_field_index("flags"), pa.field(EXPECTED_LOSS, pa.float64()))
        self.schema = pa.schema([*fields, *schema])
        for name in self.schema.names:
            if self.schema.names.count(name) > 1:
                raise InputError(
                    f"column {quoted(name)} can't be copied to the output, which has its own {name}.\nRename it."
                )

    def rows(self, routed: Routed) -> pa.Table:
        """The output's rows for one batch, in the file's order. Their reasons are tallied in `cited` on the way."""
        parts = [
            pa.table(self._keys(scored.batch, scored.numbers) | self._outputs(place, scored))
            for place, scored in enumerate(routed.scored)
        ]
        if len(routed.unrouted):
            keys = self._keys(routed.unrouted, routed.unrouted_numbers)
            parts.append(pa.table(keys | unrouted_columns(len(routed.unrouted))))
        return routed.in_order(parts, self.schema)

    def _keys(self, batch: Batch, numbers: Indices) -> dict[str, pa.Array]:
        """The columns that say which row this is: its file, its id or number, and those that --keep copies."""
        columns = {"file": pa.repeat(self.path, len(numbers))} if self.path else {}
        if not self.has_id:
            columns["row"] = pa.array(numbers)
        return columns | {name: as_text(batch.column(found)) for name, found in self.copied.items()}

    def _outputs(self, place: int, scored: ScoredBatch) -> dict[str, pa.Array]:
        """The columns that the model at `place` gives its rows."""
        rows = scored.assessed
        model = self.setups[place].model
        cited = Citations.of(model, rows, self.reasons) if self.reasons else None
        if cited and isinstance(model, RiskModel):
            has_codes = model.lending.reason_codes or not model.lending.rules
            tallied = cited if has_codes else Citations.to_tally(model, rows, self.reasons)
            self.cited[place].note(tallied, rows, model.decide(rows) != APPROVE)
        columns = scored_columns(model, rows, cited)
        if scored.amounts:
            columns[EXPECTED_LOSS] = pa.array(expected_losses(self.setups[place].risk_model, scored))
        return columns

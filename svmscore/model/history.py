"""Where a model came from, and what was said of it then."""

from collections.abc import Iterable

from svmscore.codes import CODES
from svmscore.notices import Notice
from svmscore.record import Record
from svmscore.risk.table import Count


class Doubt(Record):
    """A warning or an accepted stop; or a note that would stop the model from getting a policy."""

    code: str
    column: str | None
    finding: str
    remedy: str
    level: str


class Provenance(Record):
    sha256: str | None
    rows: Count  # with an outcome, in the training file
    defaults: Count | None
    left_out_rows: int
    left_out_columns: dict[str, str]
    filtered_rows: int = 0  # those of `left_out_rows` that data.where left out
    parent: str | None = None  # the id of the model that this one was recalibrated from
    recalibrated_on: str | None = None  # the SHA-256 of the file that its PDs were last refitted to
    recalibrated_where: str | None = None  # and which of its rows
    doubts: list[Doubt] = []

    @property
    def left_out_by_reason(self) -> dict[str, list[str]]:
        names: dict[str, list[str]] = {}
        for name, why in self.left_out_columns.items():
            names.setdefault(why, []).append(name)
        return names

    def recording(self, notices: Iterable[Notice]) -> "Provenance":
        """The notices have been judged. A later one replaces an earlier one about the same column."""
        doubts = {(each.code, each.column): each for each in self.doubts}
        for each in (notice for notice in notices if not notice.quiet):
            code = CODES[each.code]
            could_stop = bool(code.stops) and not each.mild
            if each.awaits_policy or each.is_warning or (each.allowed and (could_stop or code.level == "warning")):
                own = {"code": each.code, "column": each.column, "finding": each.finding, "remedy": each.remedy}
                doubts[each.code, each.column] = Doubt.model_validate(own | {"level": each.level})
        return self.model_copy(update={"doubts": list(doubts.values())})

    @property
    def reminders(self) -> list[Notice]:
        return [
            Notice(each.code, f"when the model was made ({each.level}): {each.finding}", each.column, quiet=True)
            for each in self.doubts
            if each.level != "note" and each.code in CODES
        ]

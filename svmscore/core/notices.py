"""Stops, warnings and notes. They are values in a result; `Strictness` says what each does to a run."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from itertools import chain
from typing import Literal

from svmscore.core.codes import CHECKS, CODES, NOTHING, PURPOSES, Purpose
from svmscore.core.errors import CheckFailed, InputError, listed, quoted, set_option, shell_word, suggestion

MOST_FINDINGS = 3  # that one line spells out; it only names the other columns

Mend = Mapping[str, list[str] | Mapping[str, object]]  # settings that can be pasted, by key
# How much was seen. Only a serious finding stops a run, unless its code says otherwise. A remark is always a note.
Degree = Literal["serious", "slight", "remark"]


@dataclass(frozen=True)
class Notice:
    """One thing that a check found. `Strictness` fills in the last two fields, once it knows what the run is for."""

    code: str
    finding: str
    column: str | None = None
    remedy: str = ""  # the same for each column that has this code
    mend: Mend = field(default_factory=dict, hash=False)
    question: str = ""  # that only a person can answer: yes accepts the finding, and no calls for the mend
    degree: Degree = "serious"
    allowed: bool = False
    stops: bool = False

    def __post_init__(self) -> None:
        assert self.code in CODES, self.code

    @property
    def message(self) -> str:
        return message_of([self])

    @property
    def is_warning(self) -> bool:
        """Whether it is a warning or a stop that has not been allowed."""
        if self.allowed or self.degree == "remark":
            return False
        return self.stops or CODES[self.code].level == "warning"

    @property
    def level(self) -> str:
        """The word that it is shown under: accepted, stop, warning or note."""
        if self.allowed:
            return "accepted"
        if self.stops:
            return "stop"
        return "warning" if self.is_warning else "note"

    @property
    def is_count(self) -> bool:
        """Whether it is a routine count, which goes in the summary."""
        return CODES[self.code].level == "count"

    @property
    def stopped_purposes(self) -> Purpose:
        """What a run may not do with this finding, unless it is allowed."""
        code = CODES[self.code]
        return {"serious": code.stops, "slight": code.stops_if_slight, "remark": NOTHING}[self.degree]

    @property
    def colour(self) -> Literal["amber", "red"] | None:
        """The colour that it gives `validate`, which is red on whatever would stop `bucket`."""
        if self.stopped_purposes & (PURPOSES["bucket"] | Purpose.ANY):
            return "red"
        return "amber" if CODES[self.code].is_amber else None

    @property
    def key(self) -> str:
        """Its name in --allow and --deny: CODE, or CODE:COLUMN."""
        return self.code if self.column is None else f"{self.code}:{self.column}"


def is_among(code: str, subject: str | None, entries: Iterable[str]) -> bool:
    """Whether any of the entries names this code. An entry is CODE, or CODE:SUBJECT for one subject alone."""
    return any(entry.lower() in (code, f"{code}:{subject}".lower()) for entry in entries)


def grouped_notices(notices: Iterable[Notice]) -> list[list[Notice]]:
    """Group the notices that share a code and a level, to be said on one line. Stops come last, where the eye ends."""
    lines: dict[tuple[str, str], list[Notice]] = {}
    for notice in notices:
        lines.setdefault((notice.code, notice.level), []).append(notice)
    return sorted(lines.values(), key=lambda line: (line[0].stops, line[0].is_warning))


def message_of(line: Sequence[Notice], with_mend: bool = True) -> str:
    """The text for one group from `grouped_notices`: its findings, and then each remedy once."""
    first, *later = [*line[:MOST_FINDINGS], *(notice for notice in line[MOST_FINDINGS:] if notice.column is None)]
    parts = [first.finding, *(_capitalised(notice.finding) for notice in later)]
    if others := [notice.column for notice in line[MOST_FINDINGS:] if notice.column is not None]:
        parts.append(f"Likewise {listed(others, 40)}.")
    if not line[0].allowed:
        parts += dict.fromkeys(notice.remedy for notice in line)
        if with_mend:
            parts.append(_choice_of(line) or mend_of(line))
    return " ".join(filter(None, parts))


def _capitalised(finding: str) -> str:
    """The finding with a capital, unless it opens with something other than a plain word, such as a file's name."""
    if finding.split()[0].isalpha():
        return finding[:1].upper() + finding[1:]
    return finding


def _choice_of(line: Sequence[Notice]) -> str:
    """The notices' question, with the option for each answer. Empty if they ask none."""
    asking = [notice for notice in line if notice.question]
    if not asking:
        return ""
    return (
        f"{asking[0].question} If so: {_allow_options(asking)} ; if not: {mend_of(line) or 'drop it, and train again.'}"
    )


def _allow_options(notices: Iterable[Notice]) -> str:
    return " ".join(f"--allow {shell_word(key)}" for key in dict.fromkeys(notice.key for notice in notices))


def mend_of(notices: Iterable[Notice]) -> str:
    """The --set options that mend all these notices, merged into one option for each setting."""
    lists: dict[str, list[str]] = {}
    mappings: dict[str, dict[str, object]] = {}
    for notice in notices:
        for key, value in notice.mend.items():
            if isinstance(value, list):
                lists[key] = list(dict.fromkeys([*lists.get(key, []), *value]))
            else:
                mappings[key] = {**mappings.get(key, {}), **value}
    return " ".join(set_option(key, value) for key, value in {**lists, **mappings}.items())


@dataclass(frozen=True)
class Strictness:
    """What a run is for, and what --strict, --allow and --deny ask of it."""

    purposes: Purpose
    strict: bool = False
    allow: tuple[str, ...] = ()
    deny: tuple[str, ...] = ()

    @classmethod
    def of(
        cls, command: str, strict: bool = False, allow: Iterable[str] = (), deny: Iterable[str] = ()
    ) -> "Strictness":
        """The strictness of a run of this command, with the purposes that the command always has."""
        return cls(Purpose.ANY | PURPOSES.get(command, NOTHING), strict, tuple(allow), tuple(deny))

    def __post_init__(self) -> None:
        for entry in self.deny:
            if (code := _code_of(entry)) not in CODES:
                raise InputError(f"--deny: {quoted(code)} is not a code.\n{suggestion(code, sorted(CODES))}")

    def allowing(self, entries: Iterable[str]) -> "Strictness":
        """A copy that also allows these entries, such as a config's or a model's own list."""
        return replace(self, allow=(*self.allow, *entries))

    def also(self, purpose: Purpose, is_so: bool) -> "Strictness":
        """A copy that also has this purpose if `is_so`, for a purpose that depends on the command's options."""
        return replace(self, purposes=self.purposes | purpose) if is_so else self

    def apply(self, notices: Iterable[Notice]) -> list[Notice]:
        """The notices without repeats, each marked as allowed, as stopping this run, or as neither.

        A note is added for each entry of `allow` that is not a code.
        """
        return list(dict.fromkeys(map(self._judged, (*self._unknown_code_notes(), *notices))))

    def _judged(self, notice: Notice) -> Notice:
        if not self.purposes & CODES[notice.code].concerns:
            notice = replace(notice, degree="remark")
        allowed = notice.allowed or is_among(notice.code, notice.column, self.allow)
        stops = bool(self.purposes & notice.stopped_purposes) and not allowed
        return replace(notice, allowed=allowed, stops=stops)

    def _unknown_code_notes(self) -> list[Notice]:
        known = [*sorted(CODES), *CHECKS]
        notes = []
        for code in map(_code_of, self.allow):
            if code not in known:
                finding = f"allow: {quoted(code)} is not a code, so it allows nothing. {suggestion(code, known)}"
                notes.append(Notice("unused-setting", finding))
        return notes

    def denies(self, notice: Notice) -> bool:
        """Whether --deny names this notice, and it has not been allowed."""
        return is_among(notice.code, notice.column, self.deny) and not notice.allowed

    def stops(self, notices: Iterable[Notice]) -> bool:
        """Whether any of these notices stops the run, leaving --strict and --deny aside."""
        return any(notice.stops for notice in self.apply(notices))

    def failure(self, notices: Iterable[Notice]) -> CheckFailed | None:
        """The error that says why no model or scores may be written, or None if they may."""
        marked = self.apply(notices)
        stopping = [notice for notice in marked if notice.stops]
        causes = {
            f"stopped by {', '.join(dict.fromkeys(notice.code for notice in stopping))}": stopping,
            "--strict met a warning": [notice for notice in marked if notice.is_warning and self.strict],
            "--deny met its code": list(filter(self.denies, marked)),
        }
        cause = next(filter(causes.get, causes), None)
        if cause is None:
            return None
        lines = [f"{cause}, so no model or scores were written."]
        if asking := [notice for notice in stopping if notice.question]:
            columns = listed(dict.fromkeys(str(notice.column) for notice in asking))
            lines.append(f"{columns}: {asking[0].question} If not, drop that column. If so, accept it.")
        if mend := mend_of(stopping):
            lines.append(f"To mend it: {mend}")
        lines.append("To accept it as it is: " + _allow_options(chain.from_iterable(causes.values())))
        return CheckFailed("\n".join(lines))


def _code_of(entry: str) -> str:
    return entry.partition(":")[0].lower()

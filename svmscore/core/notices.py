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
    """One finding. `Strictness` fills in the last two fields, once it is known what the run is for."""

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
        if self.allowed or self.degree == "remark":
            return False
        return self.stops or CODES[self.code].level == "warning"

    @property
    def level(self) -> str:
        if self.allowed:
            return "accepted"
        if self.stops:
            return "stop"
        return "warning" if self.is_warning else "note"

    @property
    def is_count(self) -> bool:
        return CODES[self.code].level == "count"

    @property
    def stopped_purposes(self) -> Purpose:
        """What a run may not do with this finding, unless it is allowed."""
        code = CODES[self.code]
        return {"serious": code.stops, "slight": code.stops_if_slight, "remark": NOTHING}[self.degree]

    @property
    def colour(self) -> Literal["amber", "red"] | None:
        """What it does to `validate`, which is red on whatever would stop `bucket`."""
        if self.stopped_purposes & (PURPOSES["bucket"] | Purpose.ANY):
            return "red"
        return "amber" if CODES[self.code].is_amber else None

    @property
    def key(self) -> str:
        return self.code if self.column is None else f"{self.code}:{self.column}"


def is_among(code: str, subject: str | None, entries: Iterable[str]) -> bool:
    """Each entry is CODE or CODE:SUBJECT."""
    return any(entry.lower() in (code, f"{code}:{subject}".lower()) for entry in entries)


def by_line(notices: Iterable[Notice]) -> list[list[Notice]]:
    """Those that share a code and a level are said together. Stops come last, where the eye ends."""
    lines: dict[tuple[str, str], list[Notice]] = {}
    for each in notices:
        lines.setdefault((each.code, each.level), []).append(each)
    return sorted(lines.values(), key=lambda line: (line[0].stops, line[0].is_warning))


def message_of(line: Sequence[Notice], with_mend: bool = True) -> str:
    """The findings, and then each remedy once."""
    spelt_out = [*line[:MOST_FINDINGS], *(each for each in line[MOST_FINDINGS:] if each.column is None)]
    first, *later = (each.finding for each in spelt_out)
    parts = [first, *(each[:1].upper() + each[1:] if each.split()[0].isalpha() else each for each in later)]
    if others := [each.column for each in line[MOST_FINDINGS:] if each.column is not None]:
        parts.append(f"Likewise {listed(others, 40)}.")
    if not line[0].allowed:
        parts += dict.fromkeys(each.remedy for each in line)
        if with_mend:
            parts.append(_choice_of(line) or mend_of(line))
    return " ".join(filter(None, parts))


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
    """One option for each key, which covers all these notices."""
    lists: dict[str, list[str]] = {}
    mappings: dict[str, dict[str, object]] = {}
    for each in notices:
        for key, value in each.mend.items():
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
        return cls(Purpose.ANY | PURPOSES.get(command, NOTHING), strict, tuple(allow), tuple(deny))

    def __post_init__(self) -> None:
        for entry in self.deny:
            if (code := _code_of(entry)) not in CODES:
                raise InputError(f"--deny: {quoted(code)} is not a code.\n{suggestion(code, sorted(CODES))}")

    def allowing(self, entries: Iterable[str]) -> "Strictness":
        """With a config's or a model's own list too."""
        return replace(self, allow=(*self.allow, *entries))

    def also(self, purpose: Purpose, is_so: bool) -> "Strictness":
        """With a purpose that depends on the command's options."""
        return replace(self, purposes=self.purposes | purpose) if is_so else self

    def apply(self, notices: Iterable[Notice]) -> list[Notice]:
        return list(dict.fromkeys(map(self._judged, (*self._idle_entries(), *notices))))

    def _judged(self, notice: Notice) -> Notice:
        if not self.purposes & CODES[notice.code].concerns:
            notice = replace(notice, degree="remark")
        allowed = notice.allowed or is_among(notice.code, notice.column, self.allow)
        stops = bool(self.purposes & notice.stopped_purposes) and not allowed
        return replace(notice, allowed=allowed, stops=stops)

    def _idle_entries(self) -> list[Notice]:
        known = [*sorted(CODES), *CHECKS]
        return [
            Notice("unused-setting", f"allow: {quoted(code)} is not a code, so it allows nothing. {nearest}")
            for code in map(_code_of, self.allow)
            if code not in known and (nearest := suggestion(code, known))
        ]

    def denies(self, notice: Notice) -> bool:
        return is_among(notice.code, notice.column, self.deny) and not notice.allowed

    def stops(self, notices: Iterable[Notice]) -> bool:
        return any(each.stops for each in self.apply(notices))

    def failure(self, notices: Iterable[Notice]) -> CheckFailed | None:
        """Why no model or scores may be written, if that is so."""
        marked = self.apply(notices)
        stopping = [each for each in marked if each.stops]
        causes = {
            f"stopped by {', '.join(dict.fromkeys(each.code for each in stopping))}": stopping,
            "--strict met a warning": [each for each in marked if each.is_warning and self.strict],
            "--deny met its code": list(filter(self.denies, marked)),
        }
        cause = next(filter(causes.get, causes), None)
        if cause is None:
            return None
        lines = [f"{cause}, so no model or scores were written."]
        if asking := [notice for notice in stopping if notice.question]:
            columns = listed(dict.fromkeys(str(notice.column) for notice in asking))
            lines.append(f"{columns}: {asking[0].question} If not, mend it. If so, accept it.")
        if mend := mend_of(stopping):
            lines.append(f"To mend it: {mend}")
        lines.append("To accept it as it is: " + _allow_options(chain.from_iterable(causes.values())))
        return CheckFailed("\n".join(lines))


def _code_of(entry: str) -> str:
    return entry.partition(":")[0].lower()

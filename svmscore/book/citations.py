"""The reasons given to each row, and who got each of them."""

import math
from collections import Counter
from dataclasses import dataclass, field

import numpy as np
import pyarrow as pa

from svmscore.core.arrays import Floats, Indices, Mask
from svmscore.core.documents import Records
from svmscore.features.bins import OTHER_LEVELS
from svmscore.features.summary import BlankSummary, CategoryColumn, WatchedColumn
from svmscore.formulas.tree import TRUE
from svmscore.model.assessed import Assessed
from svmscore.model.fitted import Model
from svmscore.model.lending import APPROVE, DECLINE, REFER
from svmscore.model.reasons import top_reasons
from svmscore.model.referrals import referral_weights, referring_fields
from svmscore.model.wording import NO_CODE, TO_CHECK, SavedReason, code_places
from svmscore.reading.columns.cells import code_text
from svmscore.reading.columns.values import MISSING_LEVEL, Column, Levels

MOST_WORDS = 12


@dataclass(frozen=True)
class Citations:
    """The reasons that some rows are given, ranked by column and by code.

    A model with no reason codes has its columns' names for codes.
    """

    model: Model
    parts: Floats  # watched columns x rows
    top_columns: Indices  # ranks x rows; -1 where fewer raise the score
    codes: Indices  # columns x rows: the place in `names`, from 1, of the code that the column would give
    top_codes: Indices  # ranks x rows, from 1; 0 for none

    @classmethod
    def of(cls, model: Model, rows: Assessed, count: int) -> "Citations":
        """Find the first `count` reasons for each row."""
        policy = model.lending.policy
        is_refused_by_score = policy.refused_by_score(rows) if policy else np.zeros(len(rows), bool)
        decisions = policy.decisions(rows) if policy else np.full(len(rows), APPROVE)
        score_parts = model.score.reason_parts(rows.columns, is_refused_by_score)
        score_parts[:, (decisions != APPROVE) & ~is_refused_by_score] = 0  # only what refused a row is a reason
        referrals = referring_fields(model, rows) * np.array(referral_weights(model))[:, None]
        parts = np.where(referrals > 0, referrals, np.pad(score_parts, ((0, len(model.inputs.sources)), (0, 0))))
        top_columns = top_reasons(parts, count)
        if not model.code_texts:
            places = np.broadcast_to(np.arange(1, len(parts) + 1)[:, None], parts.shape)
            return cls(model, parts, top_columns, places, top_columns + 1)
        codes, sums = _by_code(model, rows, decisions, score_parts, referrals)
        return cls(model, parts, top_columns, codes, top_reasons(sums[1:], count) + 1)

    @classmethod
    def to_tally(cls, model: Model, rows: Assessed, count: int) -> "Citations":
        """The reasons for a `ReasonTally`. Where only the rules have codes, the columns' names stand in for theirs."""
        if model.lending.rules and not model.lending.reason_codes:
            names = [
                SavedReason(code=name, text="", blank_code=name, blank_text="") for name in model.score.encoder.names
            ]
            model = model.replaced(lending=model.lending.replaced(reason_codes=names))
        return cls.of(model, rows, count)

    @property
    def names(self) -> list[str]:
        """The codes, in the order in which `codes` and `top_codes` number them from 1."""
        return list(self.model.code_texts) or [summary.column for summary in self.model.watched]

    def output_columns(self) -> dict[str, pa.Array]:
        """The reason columns of a scored row. A cell is empty where fewer columns, or codes, raise the score."""
        names = pa.array(["", *(summary.column for summary in self.model.watched)])
        columns = {f"reason_{rank}": names.take(chosen + 1) for rank, chosen in enumerate(self.top_columns, 1)}
        if texts := self.model.code_texts:
            for rank, chosen in enumerate(self.top_codes, 1):
                columns[f"reason_code_{rank}"] = pa.array(["", *texts]).take(chosen)
                columns[f"reason_text_{rank}"] = pa.array(["", *texts.values()]).take(chosen)
        return columns


def _by_code(
    model: Model, rows: Assessed, decisions: Indices, parts: Floats, referrals: Floats
) -> tuple[Indices, Floats]:
    """The code that each column gives each row, and the weight behind each code.

    The first is watched columns x rows, and holds places. The second is places x rows, where place 0 is no code.
    """
    places = code_places(model.code_texts)
    everyone = np.arange(len(rows))
    codes = np.zeros(referrals.shape, np.int32)
    sums = np.zeros((len(places), len(rows)))
    for position, rule, weight in model.lending.knock_outs:
        is_deciding = decisions == (DECLINE if rule.then == "decline" else REFER)
        sums[places[rule.code], is_deciding & (rows.rule_results[position] == TRUE)] += weight
    for position in np.flatnonzero(referrals.any(axis=1)).tolist():
        is_blank = rows.conditions.get((model.watched[position].column, "blank"), False)
        codes[position] = np.where(is_blank, places[model.blank_codes[position].code], places[TO_CHECK.code])
        sums[codes[position], everyone] += referrals[position]
    features = model.score.encoder.columns
    for position, (reason, feature) in enumerate(zip(model.lending.reason_codes, features, strict=False)):
        column_codes = reason.codes(feature, rows.columns[feature.column], places)
        sums[column_codes, everyone] += parts[position]
        codes[position] = np.where(referrals[position] > 0, codes[position], column_codes)
    return codes, sums


@dataclass(frozen=True)
class ValueRange:
    """The values that some borrowers hold in one column."""

    low: float = math.inf
    high: float = -math.inf
    words: frozenset[str] = frozenset()

    @classmethod
    def of(cls, feature: WatchedColumn, values: Column) -> "ValueRange":
        if isinstance(feature, BlankSummary):  # only its blank can be a reason
            return cls(words=frozenset({"blank"}))
        if isinstance(feature, CategoryColumn):
            assert isinstance(values, Levels)
            names = {level: level for level in feature.levels} | {MISSING_LEVEL: "blank"}
            return cls(words=frozenset(names.get(level, OTHER_LEVELS) for level in values.mass()))
        values = np.asarray(values)
        ordinary = feature.ordinary(values)
        words = ("blank" if np.isnan(value) else f"code {code_text(value)}" for value in np.unique(values[~ordinary]))
        return cls(values[ordinary].min(initial=math.inf), values[ordinary].max(initial=-math.inf), frozenset(words))

    def __add__(self, other: "ValueRange") -> "ValueRange":
        return ValueRange(min(self.low, other.low), max(self.high, other.high), self.words | other.words)

    def text(self, most_words: int | None = MOST_WORDS) -> str:
        """The values in words, such as "18 to 25, blank"."""
        ends = [f"{end:,.0f}" if abs(end) >= 1000 else f"{end:.4g}" for end in (self.low, self.high)]
        parts = [" to ".join(dict.fromkeys(ends))] if self.low <= self.high else []
        shown = sorted(self.words)[:most_words]
        parts += shown
        if len(shown) < len(self.words):
            parts.append(f"and {len(self.words) - len(shown)} more")
        return ", ".join(parts)


@dataclass
class ReasonTally:
    """How many rows got each reason code, as their first reason and as any, and which values those rows held."""

    first: Counter[str] = field(default_factory=Counter)
    any: Counter[str] = field(default_factory=Counter)
    held: dict[tuple[str, str], ValueRange] = field(default_factory=dict)  # by code and column

    def note(self, cited: Citations, rows: Assessed, counted: Mask, weights: Floats | None = None) -> None:
        """Add the reasons of the rows that `counted` marks."""
        chosen = np.flatnonzero(counted)
        names = [NO_CODE, *cited.names]
        top = cited.top_codes[:, chosen]
        for rank, codes in enumerate(top):
            totals = np.bincount(codes, None if weights is None else weights[chosen], len(names))
            by_code = dict(zip(names[1:], totals[1:].tolist(), strict=True))
            self.any.update(by_code)
            if rank == 0:
                self.first.update(by_code)
        for feature, parts, codes in zip(cited.model.watched, cited.parts, cited.codes, strict=True):
            given = chosen[(parts[chosen] > 0) & (codes[chosen] > 0) & (codes[chosen] == top).any(axis=0)]
            for code in np.flatnonzero(np.bincount(codes[given])).tolist():
                values = rows.columns[feature.column][given[codes[given] == code]]
                self._hold((names[code], feature.column), ValueRange.of(feature, values))

    def add(self, other: "ReasonTally") -> None:
        self.first.update(other.first)
        self.any.update(other.any)
        for key, held in other.held.items():
            self._hold(key, held)

    def _hold(self, key: tuple[str, str], held: ValueRange) -> None:
        self.held[key] = self.held.get(key, ValueRange()) + held

    def records(self) -> Records:
        """A record for each code that was given, the commonest first."""
        records: Records = []
        for code, count in (+self.any).most_common():
            values = {column: held.text() for (held_code, column), held in self.held.items() if held_code == code}
            records.append(
                {"code": code, "columns": list(values), "first": self.first[code], "any": count, "values": values}
            )
        return records

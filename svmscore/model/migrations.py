"""Older model files, brought up to today's format one step at a time. A step never reads today's defaults."""

from collections.abc import Callable
from contextlib import suppress
from itertools import pairwise
from statistics import NormalDist
from typing import Any

import numpy as np

from svmscore.config.schema import Settings
from svmscore.core.arrays import tally
from svmscore.core.errors import InputError
from svmscore.features.ranks import Ranks
from svmscore.formulas.conditions import implied_kinds
from svmscore.formulas.scope import Scope, unseen_type
from svmscore.formulas.tree import Formula, Rule, needed_for
from svmscore.model.lending import filled_by_rules, never_negative, number_limits
from svmscore.model.segment import SegmentCondition, columns_read, is_named_like_a_period, segment_of
from svmscore.model.wording import not_recorded, not_stated, unusual_level
from svmscore.reading.columns.cells import code_text
from svmscore.reading.columns.schema import ColumnType
from svmscore.reading.files.names import named

Content = dict[str, Any]  # a file's JSON, whose shape only the step for its format knows


def _from_format_1(content: Content) -> Content:
    """Upgrade format 1, which kept what scoring needs inside its settings."""
    settings = content["settings"]
    kept = "missing not_missing separator decimal thousands date_format encoding header sheet id target bad good"
    lending = {"points": {"base": 600, "odds": 50, "pdo": 20}} if content["task"] != "regression" else {}
    return (
        content
        | lending
        | {
            "reading": {key: settings["data"][key] for key in kept.split()} | {"recode": {}, "weight_kind": None},
            "thresholds": settings["validation"],
        }
    )


def _from_format_2(content: Content) -> Content:
    """Upgrade format 2, which read each of a statistics package's missing codes as a blank."""
    return content | {"reading": content["reading"] | {"special": []}}


def _from_format_3(content: Content) -> Content:
    """Upgrade format 3, which approved on values that training said nothing of, and worded a blank as a value."""
    content["method"] = content["settings"].get("method", "classic")
    columns = content["encoder"]["columns"]
    profiles = content.get("baseline", {}).get("profiles") or [{} for _ in columns]
    sources = content.get("sources", [])
    ranks = {source["summary"]["column"]: source["ranks"] for source in sources if source.get("ranks")}
    for position, (feature, profile) in enumerate(zip(columns, profiles, strict=True)):
        bins = content["bins"][position] if content.get("bins") else []
        feature["unlearned"] = _unlearned(feature, content["train"]["rows"], profile, bins)
        if feature["kind"] == "category":
            feature["pools_unseen"] = False
        feature_ranks = profile.pop("ranks", None) or _estimated_ranks(feature, profile)
        if feature_ranks:
            ranks[feature["column"]] = feature_ranks
        if feature["kind"] == "number_steps":
            feature["slack"] = 0.0
    if "baseline" in content:
        tables = list(map(_profile_table, columns, content["baseline"].pop("profiles")))
        lines: list[list[Content]] = content.get("bins") or [[] for _ in columns]
        content["bins"] = [
            _shape_bins(feature, profile, table, feature_lines, content["method"])
            for feature, profile, table, feature_lines in zip(columns, profiles, tables, lines, strict=True)
            if "heights" in feature
        ]
        content["baseline"]["tables"] = [
            _profile_table(feature, profile, "current") for feature, profile in zip(columns, profiles, strict=True)
        ]
    reasons = content["settings"].get("reasons") or {}
    for feature, reason in zip(columns, content.get("reason_codes", []), strict=False):
        _word_the_absent(reason, feature, named(feature["column"], reasons) or {})
    if content.get("policy"):
        content["policy"]["stated"] = _filled_by_rules(content)
    settings = content["settings"]

    _respell_old_defaults(settings, content["task"])
    decision = content["decision"]
    if decision["kind"] == "polynomial":
        decision["factors"] = [[term] for term in range(len(decision["quadratic"]))]
    return _completed(content | {"ranks": ranks, "sources": [source["summary"] for source in sources]})


def _completed(content: Content) -> Content:
    """Give the content every field of format 4. Earlier formats left out whatever a model did not use."""
    _fill(content, policy=None, reason_codes=[], source_codes={}, allow=[], formulas=[], filters=[])
    schema = _fill(content["columns"], sources=[], filters=[])
    for column in filter(None, [*schema["predictors"], *schema["sources"], schema["target"], schema["weight"]]):
        _fill(column, decimal=None, percent=False, date_spelling=None, derived=False, labels={})
        _fill(column, first_year=1969, real_dates=None)
    _fill(schema["labels"], other=[], python_classes=None)
    for summary in content["sources"]:
        _fill(summary, **({} if "dates" in summary else {"unlearned": []}))
    for shape in (feature for feature in content["encoder"]["columns"] if "heights" in feature):
        _fill(shape, turn=None, blanks="learned", **({"other": 0, "merged": {}} if "levels" in shape else {"cuts": []}))
    for reason in content["reason_codes"]:
        _fill(reason, best=None, low=None, high=None, levels={}, special=[])
    rules = _fill(content["policy"], rules=[]).get("rules", [])
    pending = [formula["tree"] for formula in (*content["formulas"], *rules)]
    while pending:
        pending += _fill(pending.pop(), args=[], column="", numbers=[], levels=[])["args"]
    _fill(content["explanation"], interaction_share=None)
    _fill(content["optimum"], stages=[], interaction=None, features=None)
    _fill(content["provenance"], filtered_rows=0, parent=None, recalibrated_on=None, recalibrated_where=None, doubts=[])
    for table in filter(None, [content["train"], content["test"]]):
        for group in _fill(table, effective=None, ids=None)["groups"]:
            _fill(group, grade=None)
    if content["task"] == "classification":
        _fill(content, grades=[], decisions=None)
        _fill(content["baseline"], design_effect=1, defaults=None, group_pd_high=[], scores=None, contributions=None)
    return content


def _fill(record: Content | None, **absent: object) -> Content:
    """Add to a record, in place, those of these fields that it lacks."""
    if record is None:
        return {}
    record |= absent | record
    return record


def _respell_old_defaults(settings: Content, task: str) -> None:
    """Respell old defaults as today's. They mean the same, but would now read as choices, and could be refused."""
    if settings.get("method", "classic") != "classic":
        settings["features"]["numeric"] = "auto"
    if settings["features"]["categories"] == "woe":
        settings["features"]["categories"] = None
    if settings["model"]["interaction"] == 1:
        settings["model"]["interaction"] = "auto"
    if settings["features"].get("min_bin") == 0.02:
        settings["features"]["min_bin"] = "auto"
    if task == "classification":
        settings["model"]["epsilon"] = "auto"


def _unlearned(feature: Content, rows: float, profile: Content, bins: list[Content]) -> list[str]:
    """The kinds of value in a column that had too few training rows to learn from.

    Ten rows earned a value of their own. Where their number was not kept, it is taken to be too few.
    """
    rule = feature.get("blanks", "learned")
    if rule == "neutral":
        return []
    if "levels" in feature:
        if rule == "worst":
            return []
        rare_rows = sum(line["rows"] for line in bins if line["kind"] == "other")
        if not bins and profile and set(feature["levels"]) <= {"", *profile["levels"]}:
            counts = dict(zip(profile["levels"], profile["counts"], strict=False))
            rare_rows = sum(profile["counts"][:-1]) - sum(counts.get(level, 0) for level in feature["levels"])
        kinds = [] if "" in feature["levels"] else ["blank"]
        if max(rare_rows, len(feature["rare"])) < 10:
            return [*kinds, "rare", "unseen"]
        return [*kinds, "unseen"] if feature["kind"] == "category" else kinds
    has_blank = feature.get("flags_missing", feature["usual"]["blank"] * rows >= 9.999)
    coded = {line["level"]: line["rows"] for line in bins if line["kind"] == "special"}
    if not bins:
        fitted = zip(feature["special"], feature.get("coded", []), strict=False)
        coded = {
            code_text(code): rows for code in feature.get("indicated", [code for code, height in fitted if height])
        }
    codes = [text for text in map(code_text, feature["special"]) if coded.get(text, 0) < 10]
    return codes if has_blank or rule == "worst" else ["blank", *codes]


def _estimated_ranks(feature: Content, profile: Content) -> Content | None:
    """Rough ranks for a number, from its rank table or else its bins; None if it has neither."""
    if feature.get("normals"):
        values, first = np.unique([*feature["knots"], feature["low"], feature["high"]], return_index=True)
        shares = np.array([*map(NormalDist().cdf, feature["normals"]), 0, 1])[first]
        return {"values": values.tolist(), "shares": shares.tolist(), "only_these": len(values) < 10, "is_rough": True}
    if "levels" in feature or not profile:
        return None
    ends = np.array([feature["low"], *profile["edges"], feature["high"]])
    values, mass = tally(ends, np.array([1e-9, *profile["counts"][:-3]]))
    return {
        "values": values.tolist(),
        "shares": ((np.cumsum(mass) - mass / 2) / mass.sum()).tolist(),
        "only_these": False,
        "is_rough": True,
    }


def _profile_table(feature: Content, profile: Content, counts: str = "counts") -> Content:
    """A column's old profile as a table of bins.

    A profile pooled the special codes, and had bins for what was out of range, unseen or a small level.
    """
    rows = profile.get(counts) or profile["counts"]
    defaults = profile.get("defaults") or [0] * len(rows)
    return {
        "bins": _profile_bins(feature, profile),
        "rows": _rebinned(feature, rows),
        "defaults": _rebinned(feature, defaults),
    }


def _profile_bins(feature: Content, profile: Content) -> Content:
    if "levels" in feature:
        groups = [(level, [level]) for level in profile["levels"]]
        return {"edges": None, "holds_low": False, "slack": 0, "groups": groups}
    codes = list(map(code_text, feature["special"]))
    groups = [(f"code {', '.join(codes)}", codes)] if codes else []
    return {"edges": profile["edges"], "holds_low": False, "slack": 0, "groups": groups}


def _rebinned(feature: Content, counts: list[float]) -> list[float]:
    """A profile's counts, in the order of today's bins."""
    *ordinary, pooled, strange, blank = counts
    if "levels" in feature:
        return [*ordinary, blank, pooled + strange]
    ordinary[-1] += strange
    return [*ordinary, pooled, blank] if feature["special"] else [*ordinary, blank]


def _shape_bins(feature: Content, profile: Content, table: Content, lines: list[Content], method: str) -> Content:
    """A shape's train and test tables and its heights, from the lines that format 3 kept."""
    if not lines:  # format 2 kept only the profile, where the bins that `_rebinned` joins had no training rows
        return {"train": table, "test": None, "heights": _rebinned(feature, profile["shapes"])}
    members = feature.get("merged", {}) if method != "scorecard" else {}
    groups = [
        (line["label"], members.get(line["label"], [line["level"]])) for line in lines if line["level"] is not None
    ]
    edges = None if "levels" in feature else [line["low"] for line in lines if line["low"] is not None]
    bins = {
        "edges": edges,
        "holds_low": method == "scorecard" or bool(feature.get("cuts")),
        "slack": 0,
        "groups": groups,
    }

    def counted(prefix: str) -> Content:
        return {"bins": bins} | {key: [line[prefix + key] for line in lines] for key in ("rows", "defaults")}

    test = None if lines[0]["test_rows"] is None else counted("test_")
    return {"train": counted(""), "test": test, "heights": [line["height"] for line in lines]}


def _word_the_absent(reason: Content, feature: Content, given: Content) -> None:
    """Give a blank, a special code or an unlisted level our own wording, where the lender gave it none."""
    column = feature["column"]
    if "levels" in feature and not reason["code"]:
        reason |= dict(unusual_level(column))
    if given.get("blank") or reason["blank_code"] not in (reason["code"], ""):
        return
    reason |= {"blank_code": not_stated(column).code, "blank_text": not_stated(column).text}
    special = dict.fromkeys(feature.get("special", []), dict(not_recorded(column))) | dict(reason.get("special", []))
    reason["special"] = list(special.items())


def _filled_by_rules(content: Content) -> list[str]:
    rules = [Rule.model_validate(rule) for rule in content["policy"].get("rules", [])]
    formulas = [Formula.model_validate(formula) for formula in content.get("formulas", [])]
    blanks = content["settings"].get("features", {}).get("blanks", "learned")
    read = needed_for((name for rule in rules for name in rule.tree.columns), formulas)[1]
    worst = [name for name in read if (blanks if isinstance(blanks, str) else named(name, blanks)) == "worst"]
    return filled_by_rules(worst, rules, formulas)


def _from_format_4(content: Content) -> Content:
    """Upgrade format 4, which had no window, inferred rows or offers."""
    content["provenance"] |= {"window": None, "inferred": None}
    if content["policy"]:
        content["policy"]["offers"] = []
    return content


def _from_format_5(content: Content) -> Content:
    """Upgrade format 5, which kept only the window of its outcomes, and less of what the guard on the feed uses."""
    content["provenance"]["outcomes"] = None
    _fill(content["provenance"]["inferred"], take_up=1.0)
    for ranks in content["ranks"].values():
        _fill(ranks, ties=_ties(ranks["shares"]), is_rough=False)
    if policy := content["policy"]:
        ranks = {name: Ranks.model_validate(record) for name, record in content["ranks"].items()}
        policy["limits"] = number_limits(ranks, [], content["allow"])
        offers = never_negative(list(map(Formula.model_validate, policy["offers"])), content["allow"])
        policy["offers"] = [offer.model_dump() for offer in offers]
    content["segment"] = [condition.model_dump() for condition in _segment(content, content.pop("filters"))]
    return content | {
        "expected": None,
        "target_formula": None,
        "level_shares": _level_shares(content),
        "follow_the_date": [],
    }


def _segment(content: Content, summaries: list[Content]) -> list[SegmentCondition]:
    """A model's segment, from the texts of its filters. A column that was not kept is typed as they use it."""
    data = content["settings"]["data"]
    wheres = list(filter(None, [data.get("where"), content["provenance"]["recalibrated_where"]]))
    if not wheres:
        return []
    schema = content["columns"]
    stored = [*schema["predictors"], *schema["sources"], *schema["filters"], schema["target"]]
    known = {column["name"]: ColumnType.model_validate(column) for column in stored if not column["derived"]}
    derive = data.get("derive") or {}
    shown = implied_kinds({**{where: where for where in wheres}, **derive}, known)
    known |= {
        name: unseen_type(name, kind.replace("null", "category"))
        for name, kind in shown.items()
        if not named(name, derive)
    }
    settings = Settings.model_validate({"data": {"derive": derive, "special": data.get("special") or []}})
    scope = Scope(settings, list(known), lambda name, _: known[name], ())

    passing = [schema["target"]["name"], schema["id"], data.get("date"), content["settings"]["split"].get("date")]
    passing += [name for name, why in content["provenance"]["left_out_columns"].items() if why in ("dates", "id")]
    passing += [
        summary["column"] for summary in summaries if 1950 <= summary.get("low", 0) <= summary.get("high", 0) <= 2060
    ]

    def is_passing(column: ColumnType) -> bool:
        return column.kind != "date" and (column.name in passing or is_named_like_a_period(column.name))

    segment = []
    for where in wheres:
        with suppress(InputError):  # a model must open, whatever its filter was
            segment += segment_of(where, scope, is_passing)
    read = columns_read(segment)
    schema["filters"] = [known[name].model_dump() for name in read]
    return segment


def _ties(mid_ranks: list[float]) -> list[float]:
    """The share of the rows at each value. A mid-rank lies halfway through those rows."""
    ends = [0.0]
    for share, following in pairwise([*mid_ranks, 1.0]):
        ends.append(min(max(2 * share - ends[-1], share), following))
    masses = np.diff(ends)
    lists_every_value = masses.min() > 0 and np.allclose(np.array(ends[1:]) - masses / 2, mid_ranks, rtol=0, atol=1e-9)
    # Between percentiles there are rows that no listed value stands for, so only a large tie is sure.
    return (masses if lists_every_value else masses * (masses > 0.025)).tolist()


def _level_shares(content: Content) -> dict[str, dict[str, float]]:
    """Each level's share of training, from the bins of `validate`, which only a classifier's predictors have."""
    shares = {}
    tables = content.get("baseline", {}).get("tables", [])
    for feature, table in zip(content["encoder"]["columns"], tables, strict=False):
        if "levels" in feature:
            groups = zip(table["bins"]["groups"], table["rows"], strict=False)
            total = sum(table["rows"])
            shares[feature["column"]] = {
                level: rows / total / len(levels) for (_, levels), rows in groups for level in levels if level
            }
    return shares


_STEPS: list[Callable[[Content], Content]] = [
    _from_format_1,
    _from_format_2,
    _from_format_3,
    _from_format_4,
    _from_format_5,
]
FORMAT_VERSION = len(_STEPS) + 1


def migrated(content: Content, version: int) -> Content:
    """A model file's content, brought from this version of the format up to today's. It may change in place."""
    for step in _STEPS[version - 1 :]:
        content = step(content)
    return content

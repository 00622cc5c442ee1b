"""Each command's result, for a program to read: a JSON object, and its main table as CSV records."""

from dataclasses import asdict
from typing import Any

from svmscore.fitting.candidates import Candidate
from svmscore.model.fitted import Model, RiskModel
from svmscore.notices import Notice
from svmscore.risk.table import GroupTable
from svmscore.workflows.bucket import Bucketing
from svmscore.workflows.explain import Borrower
from svmscore.workflows.tune import Tuning
from svmscore.workflows.validate import Validation

Document = dict[str, Any]
Records = list[dict[str, Any]]


def notices_document(notices: list[Notice]) -> Document:
    def entries(warnings: bool) -> Records:
        return [
            {"code": each.code, "message": each.message, "column": each.column}
            for each in notices
            if each.is_warning == warnings
        ]

    return {"warnings": entries(True), "notes": entries(False)}


def _table(table: GroupTable | None) -> Document | None:
    return table.model_dump() if table else None


def group_records(**tables: GroupTable | None) -> Records:
    return [{"set": name} | row.model_dump() for name, table in tables.items() if table for row in table.groups]


def model_document(model: Model, seconds: float | None = None) -> Document:
    optimum, origin, labels = model.optimum.model_dump(), model.provenance, model.columns.labels
    target: Document = {
        "column": model.columns.target.name,
        "bad": None,
        "good": None,
        "rows": origin.rows,
        "defaults": origin.defaults,
        "share": None,
    }
    if labels:
        target |= {"bad": labels.bad, "good": labels.good, "share": (origin.defaults or 0) / origin.rows}
    risk: Document = dict.fromkeys(
        ("mu", "sigma", "ordered", "group_pd", "group_pd_low", "group_pd_high", "pd_out_of_fold")
    )
    if isinstance(model, RiskModel):
        risk |= model.model_dump(include={"mu", "sigma", "ordered"}) | {"pd_out_of_fold": model.calibration.out_of_fold}
        risk |= model.calibration.model_dump(include={"group_pd", "group_pd_low", "group_pd_high"})
    return {
        "model_id": model.id,
        "model": {
            "id": model.id,
            "task": model.task,
            "kernel": model.settings.model.kernel,
            "C": optimum.pop("C"),
            "delta": optimum.pop("delta"),
        },
        "target": target,
        "columns": model.columns.names,
        "left_out": {"rows": origin.left_out_rows, "columns": origin.left_out_columns},
        "solver": optimum | {"seconds": seconds},
        "cuts": model.cuts,
        **risk,
        "train": _table(model.train),
        "test": _table(model.test),
    }


def bucketing_document(result: Bucketing) -> Document:
    counts = {"scored": result.feed.rows, "rejected": result.rejected, "skipped": result.skipped}
    return {"model_id": result.model_id, "data": _table(result.table), **counts, "flags": result.feed.flags_by_column()}


def _candidate(each: Candidate, metric: str) -> Document:
    facts = {
        name: getattr(each, name) for name in ("params", "status", "message", "C", "delta", "mu", "sigma", "ordered")
    }
    return facts | {
        "cv": each.cv(metric),
        "cv_auc": each.cv("auc"),
        "train": _table(each.train),
        "test": _table(each.test),
    }


def tuning_document(tuning: Tuning) -> Document:
    best = _candidate(tuning.best, tuning.metric) if tuning.best else None
    return {
        "metric": tuning.metric,
        "candidates": [_candidate(each, tuning.metric) for each in tuning.candidates],
        "best": best,
    }


def tuning_records(tuning: Tuning) -> Records:
    records = []
    for number, each in enumerate(tuning.candidates, 1):
        facts = {"candidate": number, **each.params, "status": each.status, "best": int(each is tuning.best)}
        facts |= {"cv": each.cv(tuning.metric), "mu": each.mu, "sigma": each.sigma, "ordered": each.ordered}
        records += [facts | row for row in group_records(train=each.train, test=each.test) or [{}]]
    return records


def check_records(result: Validation) -> Records:
    keys = ("name", "subject", "value", "p_value", "status", "expected", "adjusted_p", "segment")
    return [{key: getattr(check, key) for key in keys} for check in result.checks]


def validation_document(result: Validation) -> Document:
    return {
        "status": result.status,
        "model_id": result.model.id,
        "checks": check_records(result),
        "data": _table(result.table),
        "rejected": result.rejected,
    }


def borrower_document(model: Model, borrower: Borrower) -> Document:
    facts = asdict(borrower)
    return {"model_id": model.id} | facts.pop("outputs") | facts


def importance_records(model: Model) -> Records:
    return [{"column": name, "importance": size} for name, size in model.explained("explain").importance.items()]


def explanation_document(model: Model) -> Document:
    pairs = [
        {"columns": [each.first, each.second], "strength": each.strength}
        for each in model.explained("explain").interactions
    ]
    return {
        "model_id": model.id,
        "reference_score": model.reference_score,
        "importance": importance_records(model),
        "interactions": pairs,
    }

"""A tuning's candidates, for a person and for a program."""

from svmscore.core.errors import set_option
from svmscore.core.records import Document, Records
from svmscore.reports.blocks import Block, FactList, Pasteable, Tabulated, Text, View
from svmscore.reports.model_view import COUNTED, data_facts
from svmscore.reports.tables import STYLES, group_records, table_document
from svmscore.reports.words import DASH, Grid, fixed, short
from svmscore.training.tuning.candidates import Candidate, dotted
from svmscore.training.tuning.tune import Tuning

_SHORT_NAMES = {"features.ramps": "ramps", "interaction": "inter."}


def _number(tuning: Tuning, position: int) -> str:
    star = "*" if tuning.candidates[position] is tuning.best else ""
    return f"{star}{position + 1}"


def candidate_grid(tuning: Tuning) -> Grid:
    has_moments = any(each.mu is not None for each in tuning.candidates)
    metrics: list[str] = [tuning.metric]
    if tuning.searched and tuning.settings.task_traits.score_metric != tuning.metric:
        metrics.insert(0, tuning.settings.task_traits.score_metric)
    keys = list(tuning.candidates[0].params)
    header = ["#", *(_SHORT_NAMES.get(key, key) for key in keys)]
    if has_moments:
        header += ["mu", "sigma", "Order"]
    header += [{"auc": "AUC", "group_auc": "Group AUC", "mae": "MAE"}[metric] for metric in metrics]
    rows = []
    for position, each in enumerate(tuning.candidates):
        row = [
            _number(tuning, position),
            *(short(each.params[key]).replace("squared_hinge", "squared") for key in keys),
        ]
        if has_moments:
            row += [fixed(each.mu, 2), fixed(each.sigma, 2), {True: "yes", False: "no", None: DASH}[each.ordered]]
        figures = [fixed(each.cv(metric), 4) for metric in metrics]
        rows.append(row + (figures if each.status == "ok" else [*figures[1:], each.status]))
    return header, rows


def rate_grid(tuning: Tuning) -> Grid:
    """Each group's default rate, or each band's actual mean, on train and on test."""
    style = STYLES[tuning.settings.task]
    rows = []
    groups = max((len(each.train.groups) for each in tuning.candidates if each.train), default=0)
    for position, each in enumerate(tuning.candidates):
        for name, table in (("train", each.train), ("test", each.test)):
            if table:
                cells = [*map(style.outcome_text, table.groups), *[""] * (groups - len(table.groups))]
                number = _number(tuning, position) if name == "train" else ""
                rows.append([number, name, *cells, style.measure(table)])
    return ["#", "Set", *(str(group + 1) for group in range(groups)), style.measure_name], rows


def verdict(tuning: Tuning, best: Candidate) -> str:
    values = ", ".join(f"{key} {short(value)}" for key, value in best.params.items()) or "the settings given"
    how = "the simplest within noise of the best" if tuning.searched else f"the best {tuning.metric}"
    among = ", among candidates with ordered cuts" if best.ordered else ""
    return f"Winner (*): {values}. It is {how} in cross-validation on the training rows{among}."


def winning_options(best: Candidate) -> str:
    return " ".join(set_option(dotted(key), value) for key, value in best.params.items())


def of(tuning: Tuning) -> View:
    title = f"Candidates, by {tuning.settings.tune.folds}-fold cross-validation on the training rows"
    blocks: list[Block] = [
        FactList(data_facts(tuning.data.schema, tuning.data.provenance, tuning.data.target_formula)),
        Tabulated(candidate_grid(tuning), title),
    ]
    if tuning.best:
        blocks += [
            Tabulated(rate_grid(tuning), STYLES[tuning.settings.task].outcome_title),
            Text(verdict(tuning, tuning.best), "summary"),
            Pasteable("To use it, give tune --model FILE; or add this to train:", winning_options(tuning.best)),
        ]
    return View(blocks, document(tuning), records(tuning), counted=COUNTED)


def _candidate(each: Candidate, metric: str) -> Document:
    facts = {
        name: getattr(each, name) for name in ("params", "status", "message", "C", "delta", "mu", "sigma", "ordered")
    }
    return facts | {
        "cv": each.cv(metric),
        "cv_auc": each.cv("auc"),
        "train": table_document(each.train),
        "test": table_document(each.test),
    }


def document(tuning: Tuning) -> Document:
    best = _candidate(tuning.best, tuning.metric) if tuning.best else None
    return {
        "metric": tuning.metric,
        "candidates": [_candidate(each, tuning.metric) for each in tuning.candidates],
        "best": best,
        "inferred": tuning.data.provenance.inferred_document,
        "options": winning_options(tuning.best) if tuning.best else None,
    }


def records(tuning: Tuning) -> Records:
    records = []
    for number, each in enumerate(tuning.candidates, 1):
        facts = {"candidate": number, **each.params, "status": each.status, "best": int(each is tuning.best)}
        facts |= {"cv": each.cv(tuning.metric), "mu": each.mu, "sigma": each.sigma, "ordered": each.ordered}
        records += [facts | row for row in group_records(train=each.train, test=each.test) or [{}]]
    return records

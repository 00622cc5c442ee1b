"""What `tune` shows: each candidate's results, and the winner."""

from svmscore.core.documents import Document, Records
from svmscore.core.errors import set_option
from svmscore.reports.blocks import Block, FactList, Pasteable, Tabulated, Text, View
from svmscore.reports.model_view import COUNTED, data_facts
from svmscore.reports.tables import STYLES, group_records, table_document
from svmscore.reports.words import DASH, Grid, fixed, short
from svmscore.training.tuning.candidates import Candidate, dotted
from svmscore.training.tuning.tune import Tuning

_SHORT_NAMES = {"features.ramps": "ramps", "interaction": "inter."}


def _number(tuning: Tuning, position: int) -> str:
    """A candidate's number in the tables, from 1, with a star if it is the winner."""
    star = "*" if tuning.candidates[position] is tuning.best else ""
    return f"{star}{position + 1}"


def candidate_grid(tuning: Tuning) -> Grid:
    """The table of candidates: each one's settings and its results in cross-validation."""
    has_moments = any(candidate.mu is not None for candidate in tuning.candidates)
    metrics: list[str] = [tuning.metric]
    if tuning.searched and tuning.settings.task_traits.score_metric != tuning.metric:
        metrics.insert(0, tuning.settings.task_traits.score_metric)
    keys = list(tuning.candidates[0].params)
    header = ["#", *(_SHORT_NAMES.get(key, key) for key in keys)]
    if has_moments:
        header += ["mu", "sigma", "Order"]
    header += [{"auc": "AUC", "group_auc": "Group AUC", "mae": "MAE"}[metric] for metric in metrics]
    rows = []
    for position, candidate in enumerate(tuning.candidates):
        row = [
            _number(tuning, position),
            *(short(candidate.params[key]).replace("squared_hinge", "squared") for key in keys),
        ]
        if has_moments:
            row += [
                fixed(candidate.mu, 2),
                fixed(candidate.sigma, 2),
                {True: "yes", False: "no", None: DASH}[candidate.ordered],
            ]
        figures = [fixed(candidate.cv(metric), 4) for metric in metrics]
        rows.append(row + (figures if candidate.status == "ok" else [*figures[1:], candidate.status]))
    return header, rows


def rate_grid(tuning: Tuning) -> Grid:
    """The table of each candidate's default rate by group, or a regression's actual mean, on train and on test."""
    style = STYLES[tuning.settings.task]
    rows = []
    groups = max((len(candidate.train.groups) for candidate in tuning.candidates if candidate.train), default=0)
    for position, candidate in enumerate(tuning.candidates):
        for name, table in (("train", candidate.train), ("test", candidate.test)):
            if table:
                cells = [*map(style.outcome_text, table.groups), *[""] * (groups - len(table.groups))]
                number = _number(tuning, position) if name == "train" else ""
                rows.append([number, name, *cells, style.measure(table)])
    return ["#", "Set", *(str(group + 1) for group in range(groups)), style.measure_name], rows


def verdict(tuning: Tuning, best: Candidate) -> str:
    """The sentences that name the winner's settings and say why it won."""
    values = ", ".join(f"{key} {short(value)}" for key, value in best.params.items()) or "the settings given"
    how = "the simplest within noise of the best" if tuning.searched else f"the best {tuning.metric}"
    among = ", among candidates with ordered cuts" if best.ordered else ""
    return f"Winner (*): {values}. It is {how} in cross-validation on the training rows{among}."


def winning_options(best: Candidate) -> str:
    """The --set options that give `train` the winner's settings."""
    return " ".join(set_option(dotted(key), value) for key, value in best.params.items())


def of(tuning: Tuning) -> View:
    """The view of a tuning: the candidates and, if one won, how to use it."""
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


def _candidate_document(candidate: Candidate, metric: str) -> Document:
    facts = {
        name: getattr(candidate, name)
        for name in ("params", "status", "message", "C", "delta", "mu", "sigma", "ordered")
    }
    return facts | {
        "cv": candidate.cv(metric),
        "cv_auc": candidate.cv("auc"),
        "train": table_document(candidate.train),
        "test": table_document(candidate.test),
    }


def document(tuning: Tuning) -> Document:
    best = _candidate_document(tuning.best, tuning.metric) if tuning.best else None
    return {
        "metric": tuning.metric,
        "candidates": [_candidate_document(candidate, tuning.metric) for candidate in tuning.candidates],
        "best": best,
        "inferred": tuning.data.provenance.inferred_document,
        "options": winning_options(tuning.best) if tuning.best else None,
    }


def records(tuning: Tuning) -> Records:
    records = []
    for number, candidate in enumerate(tuning.candidates, 1):
        facts = {
            "candidate": number,
            **candidate.params,
            "status": candidate.status,
            "best": int(candidate is tuning.best),
            "cv": candidate.cv(tuning.metric),
            "mu": candidate.mu,
            "sigma": candidate.sigma,
            "ordered": candidate.ordered,
        }
        records += [facts | row for row in group_records(train=candidate.train, test=candidate.test) or [{}]]
    return records

"""A tuning's candidates as grids of text, for the terminal and the report."""

from svmscore.fitting.candidates import Candidate
from svmscore.render.words import DASH, Grid, fixed, percent, short
from svmscore.workflows.tune import Tuning

_SHORT_NAMES = {"features.ramps": "ramps", "interaction": "inter."}


def _number(tuning: Tuning, position: int) -> str:
    return f"{'*' * (tuning.candidates[position] is tuning.best)}{position + 1}"


def candidate_grid(tuning: Tuning) -> Grid:
    regression = tuning.settings.regression
    metrics = ["mae"] if regression else list(dict.fromkeys(["auc"] * tuning.searched + [tuning.metric]))
    keys = list(tuning.candidates[0].params)
    header = ["#", *(_SHORT_NAMES.get(key, key) for key in keys), *([] if regression else ["mu", "sigma", "Order"])]
    header += [{"auc": "AUC", "group_auc": "Group AUC", "mae": "MAE"}[metric] for metric in metrics]
    rows = []
    for position, each in enumerate(tuning.candidates):
        row = [
            _number(tuning, position),
            *(short(each.params[key]).replace("squared_hinge", "squared") for key in keys),
        ]
        if not regression:
            row += [fixed(each.mu, 2), fixed(each.sigma, 2), {True: "yes", False: "no", None: DASH}[each.ordered]]
        figures = [fixed(each.cv(metric), 4) for metric in metrics]
        rows.append(row + (figures if each.status == "ok" else [*figures[1:], each.status]))
    return header, rows


def rate_grid(tuning: Tuning) -> Grid:
    """Each group's default rate, or each band's actual mean, on train and on test."""
    regression, rows = tuning.settings.regression, []
    groups = max((len(each.train.groups) for each in tuning.candidates if each.train), default=0)
    for position, each in enumerate(tuning.candidates):
        for name, table in (("train", each.train), ("test", each.test)):
            if table:
                cells = [fixed(row.actual) if regression else percent(row.rate) for row in table.groups]
                measure = short(table.mae) if regression else fixed(table.auc)
                rows.append(
                    [
                        _number(tuning, position) * (name == "train"),
                        name,
                        *cells,
                        *[""] * (groups - len(cells)),
                        measure,
                    ]
                )
    return ["#", "Set", *(str(group + 1) for group in range(groups)), "MAE" if regression else "AUC"], rows


def verdict(tuning: Tuning, best: Candidate) -> str:
    values = ", ".join(f"{key} {short(value)}" for key, value in best.params.items()) or "the settings given"
    how = "the simplest within noise of the best" if tuning.searched else f"the best {tuning.metric}"
    among = ", among candidates with ordered cuts" if best.ordered else ""
    return f"Winner (*): {values}. It is {how} in cross-validation on the training rows{among}."

"""The config that `init` writes: the user's values, and every other key as a comment with its default."""

import json
import re
from pathlib import Path
from typing import Any

from svmscore.config.loading import portable_values
from svmscore.config.schema import Settings

HELP = {
    "task": "or regression",
    "data.path": "relative to this file",
    "data.target": "the outcome column",
    "data.bad": "the label(s) of a default, where that is not plain",
    "data.good": "the other label(s); rows with any third label are left out",
    "data.id": "copied to the scored rows; never a predictor",
    "data.weight": "a weight of 2 is the row written twice",
    "data.columns": "use only these",
    "data.drop": "never use these",
    "data.categorical": "codes that look like numbers",
    "data.special": "codes such as -9; or {column: [codes]}",
    "data.missing": "beyond blank, NA, NULL, ? and the like; or {column: [values]}",
    "data.not_missing": "usual markers that are real values here",
    "data.separator": "worked out unless given",
    "data.decimal": "worked out unless given",
    "data.thousands": "worked out unless given",
    "data.date_format": "such as '%d/%m/%Y', where dates are ambiguous",
    "data.encoding": "such as cp1252",
    "data.header": "false: the columns are c1, c2, ...",
    "data.sheet": "of a workbook",
    "split.test_size": "stratified; 0 for no test set",
    "split.seed": "of the split and the folds",
    "split.test_path": "or test on a second file",
    "split.date": "or out of time: a date column ...",
    "split.test_from": "... and the first test date",
    "features.numeric": "standard, none",
    "features.categories": "onehot",
    "features.ramps": "such as 8: a curve of its own for each number",
    "model.kernel": "linear, poly, rbf, sigmoid",
    "model.margin": "hard",
    "model.loss": "squared_hinge",
    "model.C": "auto is 5 / non-defaulters",
    "model.delta": "a defaulter's weight: a number, or balanced",
    "model.C_pos": "with C_neg, in place of C and delta",
    "model.C_neg": "with C_pos",
    "model.interaction": "scales the second-order terms",
    "model.gamma": "poly, rbf, sigmoid",
    "model.coef0": "poly, sigmoid",
    "model.degree": "poly",
    "model.epsilon": "regression: half the tube's width",
    "model.landmarks": "rbf, poly: approximate with this many, for large data",
    "model.tol": "relative duality gap",
    "model.max_seconds": "for one libsvm fit",
    "groups.rule": "monotone, fixed",
    "groups.count": "monotone",
    "groups.min_share": "monotone",
    "groups.cuts": "fixed",
    "probability.folds": "0: no extra fits, and PDs are in-sample",
    "probability.floor": "the least PD",
    "probability.long_run_rate": "shift the PDs to this mean",
    "tune.grid": "such as {C: [1e-4, 1e-3], delta: [5, balanced]}",
    "tune.folds": "for cross-validation",
    "tune.metric": "group_auc, or auc; mae in regression",
    "validation.psi_amber": "these thresholds are conventions",
    "validation.psi_red": "of the population stability index",
    "validation.p_amber": "after Holm's correction",
    "validation.p_red": "after Holm's correction",
    "validation.rate_ratio": "a default rate this many times the PD is material",
    "validation.auc_fall": "a fall in AUC this large is material",
    "validation.largest_share": "amber when one group holds more",
    "validation.prudent_level": "confidence of the most prudent PD",
    "validation.few_defaults": "a group with fewer gets a most prudent PD",
}


def config_template(settings: Settings, destination: Path) -> str:
    given, defaults = portable_values(settings, destination), Settings().flat()
    lines, current = ["# svmscore settings. A line that is commented out shows the default."], ""
    for dotted, comment in HELP.items():
        section, _, key = dotted.rpartition(".")
        if section != current:
            lines += ["", f"{section}:"]
            current = section
        entry = f"{key}: {_yaml(given[dotted])}" if dotted in given else f"# {key}: {_yaml(defaults[dotted])}"
        lines.append(f"{'  ' * bool(section) + entry:<30}  # {comment}")
    return "\n".join(lines) + "\n"


def _yaml(value: Any) -> str:
    """JSON is YAML; plain words are left without their quotes."""
    if value is None:
        return ""
    plain = isinstance(value, str) and re.fullmatch(r"[\w./][\w./-]*", value) and value.lower() != "null"
    return value if plain else json.dumps(value, ensure_ascii=False)

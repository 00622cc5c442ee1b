"""The config that `init` writes: the user's values, and every other key as a comment with its default."""

import json
import re
from pathlib import Path

from svmscore.config.loading import portable_values
from svmscore.config.schema import Settings
from svmscore.core.documents import Json

HELP = {
    "task": "or regression",
    "method": "classic; shaped, which ranks a little better; or scorecard, a table of points",
    "reasons": "the lender's codes, such as {income: {code: R01, text: Income is low}}",
    "allow": "stops and warnings to accept, in every command, such as [out-of-range:rate]",
    "data.path": "relative to this file",
    "data.target": "the outcome column",
    "data.outcomes": "a file of outcomes, joined by id",
    "data.declined": "a condition that marks the applicants who were turned down, for infer_from",
    "data.infer_from": "the model that declined the rows with no outcome; theirs are inferred from its PDs",
    "data.bad": "the label(s) of a default, where that is not plain",
    "data.good": "the other label(s); rows with any third label are left out",
    "data.id": "copied to the scored rows; never a predictor",
    "data.date": "the loan's date, for the report's vintages",
    "data.weight": "a weight of 2 is the row written twice",
    "data.weight_kind": "count, or relative for amounts and shares",
    "data.columns": "use only these",
    "data.drop": "never use these",
    "data.categorical": "codes that look like numbers",
    "data.where": "use only the rows for which this is true, such as term = 36",
    "data.derive": "new columns, such as {loan_to_income: loan / income}",
    "data.special": "codes such as -9; or {column: [codes]}",
    "data.missing": "beyond blank, NA, NULL, ? and the like; or {column: [values]}",
    "data.not_missing": "usual markers that are real values here",
    "data.recode": "words that stand for numbers, such as {years: {New: 0}}",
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
    "split.date": "or out of time: a column of dates or period numbers ...",
    "split.test_from": "... and the first test date",
    "features.numeric": "shape, rank, standard or none; auto is shape where the model can have them",
    "features.categories": "without shapes: woe (weight of evidence, the default) or onehot",
    "features.ramps": "without shapes: such as 8, for a curve of its own for each number",
    "features.directions": "how risk moves as a value rises: up, down, valley, peak or free, as in {income: down}",
    "features.other_directions": "for numbers not listed, auto (from the data) or free",
    "features.order": "levels from safest to riskiest, such as {grade: [A, B, C]}",
    "features.cuts": "your own bin edges, such as {age: [25, 35, 50]}",
    "features.merge": "levels that share one value, such as {job: {office: [Manager, Clerk]}}",
    "features.blanks": "what a blank scores as: learned, neutral or worst; or {column: rule}",
    "features.keep": "columns that stay, whatever max_columns would choose",
    "features.max_columns": "keep only the best so many; 15 on a scorecard",
    "features.max_bins": "on a scorecard, for each column, beside blanks and special codes",
    "features.min_bin": "on a scorecard, a bin's least share of the rows; auto is 0.02, unless its rate stands out",
    "model.kernel": "quadratic, linear, poly, rbf or sigmoid",
    "model.margin": "soft or hard",
    "model.loss": "hinge or squared_hinge",
    "model.C": "the cost of a row's loss; auto suits the number of rows, or the target's scale",
    "model.delta": "a defaulter's weight: a number, balanced or auto",
    "model.C_pos": "a defaulter's cost; with C_neg, in place of C and delta",
    "model.C_neg": "a non-defaulter's cost; with C_pos",
    "model.interaction": "scales the second-order terms; on shapes, the most that is tried",
    "model.gamma": "the scale of a poly, rbf or sigmoid kernel",
    "model.coef0": "the constant in a poly or sigmoid kernel",
    "model.degree": "of a poly kernel",
    "model.epsilon": "in regression, half the tube's width; auto is 0.1 for a share",
    "model.landmarks": "approximate an rbf or poly kernel with this many, for large data",
    "model.tol": "the relative duality gap",
    "model.max_seconds": "for one libsvm fit",
    "groups.rule": "sigma, monotone, fixed or pd",
    "groups.count": "how many groups the monotone rule cuts",
    "groups.min_share": "the least share of a monotone group",
    "groups.cuts": "the fixed rule's rising scores",
    "groups.scale": "the pd rule's grades, each with its highest PD, such as {A: 0.01, B: 0.05, C: 1}",
    "probability.folds": "0: no extra fits, and PDs are in-sample",
    "probability.floor": "the least PD",
    "probability.long_run_rate": "shift the PDs to this mean",
    "points.base": "the points ...",
    "points.odds": "... at these odds of repaying",
    "points.pdo": "and the points that double the odds",
    "policy.max_pd": "approve up to this PD",
    "policy.max_score": "or up to this score",
    "policy.min_points": "or from these points up",
    "policy.refer_pd": "refer beyond that, up to this PD",
    "policy.refer_points": "or down to these points",
    "policy.required": "refer, if one of these columns is blank, unseen or out of range",
    "policy.rules": "such as [{when: age < 18, then: decline, code: K01, text: Under age}]",
    "policy.offers": "limits and prices, such as {rate: 0.06 + 0.6 * model.pd}",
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
    """The text of a config file for these settings, with its paths relative to `destination`'s folder."""
    given = portable_values(settings, destination)
    defaults = Settings().flat()
    lines = ["# svmscore settings. A line that is commented out shows the default."]
    current = ""
    for dotted, comment in HELP.items():
        section, _, key = dotted.rpartition(".")
        if section != current:
            lines += ["", f"{section}:"]
            current = section
        entry = f"{key}: {_yaml(given[dotted])}" if dotted in given else f"# {key}: {_yaml(defaults[dotted])}"
        if section:
            entry = f"  {entry}"
        lines.append(f"{entry:<30}  # {comment}")
    return "\n".join(lines) + "\n"


def _yaml(value: Json) -> str:
    """A value as YAML text. JSON is YAML, so that serves; plain words are left without their quotes."""
    if value is None:
        return ""
    if isinstance(value, str) and re.fullmatch(r"[\w./][\w./-]*", value) and value.lower() != "null":
        return value
    return json.dumps(value, ensure_ascii=False)

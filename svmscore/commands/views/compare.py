"""What `compare` shows: how the two sides rank the borrowers, and whom each would approve."""

from collections.abc import Iterator
from dataclasses import asdict, fields
from functools import partial

from svmscore.core.documents import Document, Records
from svmscore.decisions.comparison import Comparison, Difference
from svmscore.decisions.rival import Tally
from svmscore.reports.blocks import Block, FactList, OnPage, Section, Tabulated, Text, View
from svmscore.reports.model_page import about_the_model, model_cover
from svmscore.reports.words import DASH, Grid, comparison, count, grid_of, p_text, percent

_SETS = {"both": "Both approve", "in": "Only this model (in)", "out": "Only the rival (out)", "neither": "Neither"}


def swap_records(result: Comparison) -> Records:
    return [{"set": name} | asdict(swap_set) for name, swap_set in result.swap.items()]


def document(result: Comparison) -> Document:
    total = result.rows.weights.sum()
    labels = result.rival.labels
    difference = (
        asdict(result.difference) if result.difference else dict.fromkeys(field.name for field in fields(Difference))
    )
    return {
        "model_id": result.model.id,
        **difference,
        "approved": float(result.approved("in").rows / total),
        "against_approved": float(result.approved("out").rows / total),
        "migration": [
            {"group": group + 1, "against": labels[other], "rows": tally.rows, "defaults": tally.defaults}
            for (group, other), tally in result.migration.items()
        ],
        "swap": {name: asdict(swap_set) for name, swap_set in result.swap.items()},
        "undecided": result.undecided,
        "winner": result.winner,
        "blank": result.blank,
    }


def sentences(result: Comparison) -> Iterator[str]:
    """The summary: which side ranks better, and how many each approves."""
    rival = result.rival.name
    found = result.difference
    if result.undecided:
        yield from _no_winner(result)
    elif found:
        verdict = comparison(found.difference_low, found.difference_high)
        reach = f"95% interval {found.difference_low:+.4f} to {found.difference_high:+.4f}, p {p_text(found.p_value)}"
        aucs = f"AUC {found.auc:.4f} against {found.against_auc:.4f}"
        yield f"The model ranks {verdict} {rival}: {aucs}, a difference of {found.difference:+.4f} ({reach})."
    else:
        yield "The file lacks defaults or repaid loans, so this shows only how far the two rankings agree."
    ours = result.approved("in")
    theirs = result.approved("out")
    total = result.rows.weights.sum()
    approval = f"It approves {percent(ours.rows / total)} and {rival} {percent(theirs.rows / total)}"
    has_rates = ours.known and theirs.known and not result.undecided
    yield approval + (f", with bad rates of {_rate(ours)} and {_rate(theirs)}." if has_rates else ".")


def _no_winner(result: Comparison) -> Iterator[str]:
    """The sentences that say why missing outcomes leave the comparison undecided."""
    yield "No winner can be called: applicants with no outcome would decide it."
    for name, side in (("in", "the model"), ("out", "the rival")):
        swap_set = result.swap[name]
        if swap_set.known < swap_set.rows:
            theirs = "" if swap_set.against_mean_pd is None else f", and the rival {percent(swap_set.against_mean_pd)}"
            unknown = swap_set.rows - swap_set.known
            yield (
                f"Of the {count(swap_set.rows)} whom only {side} approves, {count(unknown)} have no outcome. "
                f"The model expects {percent(swap_set.mean_pd)} of them all to default{theirs}."
            )
    if found := result.difference:
        yield (
            f"On the booked alone the AUC is {found.auc:.4f} against {found.against_auc:.4f}, which understates "
            "whichever side chose them."
        )


def swap_grid(result: Comparison) -> Grid:
    has_exposure = any(swap_set.exposure != swap_set.rows for swap_set in result.swap.values())
    rows = []
    for name, swap_set in result.swap.items():
        cells = {
            "Set": _SETS[name],
            "Borrowers": count(swap_set.rows),
            "Defaults": count(swap_set.defaults if swap_set.known else None),
        }
        cells["Bad rate"] = _rate(swap_set)
        if not result.rows.is_known.all():
            cells["No outcome"] = count(swap_set.rows - swap_set.known)
            cells["PD"] = percent(swap_set.mean_pd)
            if result.rival.pds is not None:
                cells["Rival's PD"] = percent(swap_set.against_mean_pd)
        if has_exposure:
            cells["Exposure"] = f"{swap_set.exposure:,.0f}"
        rows.append(cells)
    return grid_of(rows)


def migration_grid(result: Comparison, rates: bool = False) -> Grid:
    """The table of borrowers, or of default rates, by the rival's group (down) and the model's (across)."""
    groups = range(len(result.model.rating.cuts) + 1)

    def cell(group: int, other: int) -> str:
        found = result.migration.get((group, other))
        if found is None:
            return ""
        return _rate(found, 1) if rates else count(found.rows)

    rows = [
        [str(label)[:20], *(cell(group, other) for group in groups)] for other, label in enumerate(result.rival.labels)
    ]
    return ["Rival", *(result.model.rating.group_name(group).partition(" ")[2] for group in groups)], rows


def of(result: Comparison) -> View:
    """The view of a comparison between a model and its rival."""
    migration = "Borrowers by the rival's group (down) and the model's (across), safest first"
    blocks: list[Block] = [
        FactList([("Model", result.model.id), ("Rival", result.rival.name), ("Data", result.file)]),
        Tabulated(migration_grid(result), migration),
        Tabulated(swap_grid(result), "Swap sets, at equal approval"),
        OnPage(partial(_with_outcomes, result)),
        *(Text(sentence, "summary") for sentence in sentences(result)),
        about_the_model(result.model),
    ]
    return View(blocks, document(result), swap_records(result), model_cover("Comparison report", result.model))


def _with_outcomes(result: Comparison) -> list[Section]:
    """The charts and default rates that a report adds, if there are outcomes of both kinds."""
    from svmscore.commands.views.decision_charts import comparison_figures

    if not result.difference:
        return []
    rates = Tabulated(migration_grid(result, rates=True), "Default rates by the rival's group and the model's")
    return [("", [comparison_figures(result), rates])]


def _rate(tally: Tally, digits: int = 2) -> str:
    return percent(tally.defaults / tally.known, digits) if tally.known and tally.defaults is not None else DASH

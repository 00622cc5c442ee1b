"""What `cutoff` shows: the table of cut-offs, the one that was chosen, and how to store it."""

from dataclasses import asdict
from functools import partial
from pathlib import Path

from svmscore.book.amounts import share_text
from svmscore.core.documents import Document, Records
from svmscore.core.errors import shell_word
from svmscore.decisions.cut_offs import Request, TradeOff
from svmscore.reports.blocks import Block, FactList, OnPage, Pasteable, Section, Tabulated, Text, View
from svmscore.reports.model_page import about_the_model, model_cover
from svmscore.reports.words import Facts, Grid, amount, count, fixed, percent


def records(result: TradeOff) -> Records:
    return list(map(asdict, result.cutoffs))


def document(result: TradeOff, model: Path) -> Document:
    chosen = asdict(result.chosen) if result.chosen else None
    return {
        "model_id": result.model.id,
        "cutoffs": records(result),
        "ruled_out": result.ruled_out,
        "chosen": chosen,
        "policy": result.choice.shares if result.choice else None,
        "command": storing_command(result, model),
    }


def storing_command(result: TradeOff, model: Path) -> str | None:
    """The `recalibrate` command that stores the chosen cut-off as the policy; None if none was chosen."""
    if result.choice is None:
        return None
    stored = model.with_name(f"{model.stem}-policy.json")
    settings = [word for setting in result.choice.settings for word in ("--set", setting)]
    words = ["--model", str(model), *settings, "--output", str(stored)]
    return f"svmscore recalibrate {' '.join(map(shell_word, words))}"


def term_facts(request: Request) -> Facts:
    return [
        ("Exposure", request.exposure or "1 for each loan"),
        ("LGD", share_text(request.lgd, "--lgd")),
        ("Margin", share_text(request.margin, "--margin")),
    ]


def cutoff_grid(result: TradeOff) -> Grid:
    """The table of cut-offs: one for every 5% approved, and the chosen one.

    It shows observed figures where there are outcomes, and otherwise those that the PDs expect.
    """
    request = result.request
    observed = result.cutoffs[-1].defaults is not None
    is_money = request.exposure or request.margin or request.lgd != "1"
    cutoffs = result.cutoffs[4::5]
    if result.chosen:
        cutoffs.append(result.chosen)
    shown = {cutoff.approved: cutoff for cutoff in cutoffs if cutoff.rows}
    rows = []
    for _, cutoff in sorted(shown.items()):
        cells = {"Approved": ("*" if cutoff is result.chosen else "") + percent(cutoff.approved)}
        cells |= {"Min points": str(cutoff.points)} if result.model.card else {"Max score": fixed(cutoff.score)}
        cells["Max PD"] = percent(cutoff.pd)
        if observed:
            cells["Bad rate"] = percent(cutoff.bad_rate, 2)
        cells["Mean PD"] = percent(cutoff.expected_bad_rate, 2)
        if request.exposure:
            cells["Exposure"] = amount(cutoff.exposure)
        if is_money:  # otherwise the loss only counts the defaults
            cells |= {"Loss": amount(cutoff.loss)} if observed else {"Exp. loss": amount(cutoff.expected_loss)}
        if request.margin:
            cells |= {"Profit": amount(cutoff.profit)} if observed else {"Exp. profit": amount(cutoff.expected_profit)}
        rows.append(list(cells.values()))
    return list(cells), rows


def choice_sentence(result: TradeOff) -> str:
    """The sentence that says which cut-off was chosen, or why none was."""
    chosen = result.chosen
    choice = result.choice
    if any(notice.code == "target-unmet" for notice in result.notices):
        return "No cut-off that approves anyone meets the target."
    if chosen is None or choice is None:
        if any(notice.stops for notice in result.notices):
            return "No cut-off is chosen, as the data failed a check."
        return "No cut-off is chosen. --approve, --bad-rate, --max-pd and --margin each choose one."
    if choice.estimated_bad_rate is not None:
        rate = f"a bad rate of {percent(choice.estimated_bad_rate, 2)}, counting PDs for the absent outcomes"
    elif chosen.bad_rate is not None:
        rate = f"a bad rate of {percent(chosen.bad_rate, 2)}"
    else:
        rate = f"a mean PD of {percent(chosen.expected_bad_rate, 2)}"
    limit = f"from {chosen.points} points" if result.model.card else f"up to a score of {fixed(chosen.score, 4)}"
    limit += f" (PD {percent(chosen.pd, 2)})"
    is_booked_only = any(notice.code == "booked-only" and not notice.allowed for notice in result.notices)
    whom = "the booked loans, and a smaller share of the applicants" if is_booked_only else "the book"
    sentence = f"Chosen (*): approve {limit}. That is {percent(chosen.approved)} of {whom}, with {rate}."
    if not choice.shares["refer"]:
        return sentence
    approve, refer, decline = map(percent, choice.shares.values())
    return f"{sentence} The whole policy would approve {approve}, refer {refer} and decline {decline}."


def of(result: TradeOff, model: Path) -> View:
    """The view of a trade-off between approval and risk. `model` is the file that the storing command names."""
    borrowers = count(result.cutoffs[-1].rows + result.ruled_out)
    facts = [("Model", result.model.id), ("Data", f"{result.file}, {borrowers} borrowers")]
    if result.ruled_out:
        facts.append(("Rules", f"decline or refer {count(result.ruled_out)} of them, whom no cut-off approves"))
    blocks: list[Block] = [
        FactList(facts + term_facts(result.request)),
        OnPage(partial(_charts, result)),
        Tabulated(cutoff_grid(result)),
        Text(choice_sentence(result), "summary"),
    ]
    if command := storing_command(result, model):
        blocks.append(Pasteable("To store it as the policy:", command))
    blocks.append(about_the_model(result.model))
    return View(blocks, document(result, model), records(result), model_cover("Cut-off report", result.model))


def _charts(result: TradeOff) -> list[Section]:
    from svmscore.commands.views.decision_charts import cut_off_figures

    return [("", [cut_off_figures(result)])]

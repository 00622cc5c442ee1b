"""The `cutoff` command: show what each cut-off would approve, lose and earn, and choose one."""

from dataclasses import replace
from typing import Annotated

from typer import Option

from svmscore.commands import options as o
from svmscore.core.codes import Purpose
from svmscore.core.errors import InputError
from svmscore.reports.output import Output
from svmscore.writing.atomic import check_outputs


def cutoff(
    output: Output,
    data: o.BookData,
    model: o.ModelIn = o.DEFAULT_MODEL,
    approve: o.Approve = None,
    bad_rate: Annotated[float | None, o.share("RATE", "Approve as many as keep the bad rate within this.")] = None,
    max_pd: Annotated[float | None, o.share("PD", "Approve up to this PD.")] = None,
    exposure: o.Exposure = None,
    lgd: Annotated[str, Option(metavar="NUMBER|COLUMN", help="The share of the exposure that a default loses.")] = "1",
    margin: Annotated[
        str | None, Option(metavar="NUMBER|COLUMN", help="The share of the exposure that a repaid loan earns.")
    ] = None,
    report: o.Report = None,
    max_rejects: o.MaxRejects = 0,
    assignments: o.SetData = None,
) -> None:
    """Weigh approval against bad rate, loss and profit, and choose a cut-off."""
    from svmscore.book.setup import ScoringSetup
    from svmscore.commands.views import cutoff as view
    from svmscore.decisions import cut_offs

    if sum(target is not None for target in (approve, bad_rate, max_pd)) > 1:
        raise InputError("--approve, --bad-rate and --max-pd each choose the cut-off.\nGive one of them.")
    setup = ScoringSetup.from_file(model, assignments, "cutoff")
    output.allow(setup.model.lending.allow)
    request = cut_offs.Request(approve, bad_rate, max_pd, exposure, lgd, margin)
    check_outputs([report], [data, model, setup.data.outcomes])
    with output.progress() as progress:
        progress("scoring", 0, 1)
        result = cut_offs.trade_off(setup, data, request, max_rejects)
        output.also(Purpose.CHOOSING, request.chooses)
        output.also(Purpose.TRUSTING_RATES, request.rests_on_outcomes)
        output.also(Purpose.COUNTING_APPROVALS, result.needs_all_applicants)
        result = replace(result, notices=output.strictness.apply(result.notices))
        if output.strictness.stops(result.notices):
            result = replace(result, chosen=None, choice=None)
    output.result(result.notices, view.of(result, model), report)

"""What this model's figures can't show, whatever the run's warnings and notes."""

from collections.abc import Iterator

from svmscore.features.summary import NumberColumn
from svmscore.reports.development.report_data import Dossier
from svmscore.reports.model_page import GRANTED_ONLY


def standing_limits(dossier: Dossier) -> Iterator[str]:
    model = dossier.model
    split = dossier.settings.split
    if dossier.risk_model:
        yield GRANTED_ONLY
    if inferred := model.history.provenance.inferred:
        yield (
            f"What the model says of those once declined comes from model {inferred.model_id}, and no test here can "
            "confirm it. The training groups and the card count them; every other table is of real outcomes."
        )
    if len(dossier.sets) == 1:
        yield "There are no test rows. Every figure is from the rows that the model learned from, which flatter it."
    elif not split.date and not split.test_path:
        yield "The test rows were drawn at random from the same period, so they don't show how the model will age."
    if not model.traits.has_shapes:
        yield "Without shapes, no column is held to a direction: a worse value can earn a better score."
    if free := [
        each.column
        for each in model.score.encoder.shapes
        if each.direction == "free" and isinstance(each, NumberColumn)
    ]:
        yield f"These numbers are held to no direction, so risk may rise and fall along them: {', '.join(free)}."

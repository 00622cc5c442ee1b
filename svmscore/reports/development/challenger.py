"""The model against a plain logistic regression."""

from dataclasses import dataclass

from svmscore.config.schema import Features, Settings
from svmscore.core.threads import one_thread
from svmscore.features.encoder import learn_encoder, learn_features
from svmscore.reports.blocks import Tabulated
from svmscore.reports.words import comparison, fixed
from svmscore.risk.discrimination import Z_95, auc_difference_error
from svmscore.risk.ranking import Ranking
from svmscore.risk.table import GroupTable
from svmscore.training.dataset.loading import Dataset
from svmscore.training.fitting.develop import Development


@dataclass(frozen=True)
class Challenger:
    """A plain logistic regression on the same columns, and the model's lead over it on the test rows."""

    auc: float
    brier: float
    lead: float
    lead_low: float
    lead_high: float


def challenger_of(data: Dataset, development: Development) -> Challenger | None:
    from sklearn.linear_model import LogisticRegression

    final = development.fit
    seen = development.test
    settings = development.settings
    if (
        data.test is None
        or seen is None
        or development.model.history.test is None
        or development.model.history.test.auc is None
    ):
        return None
    encoder = final.encoder
    x = final.x
    if settings.traits.has_shapes:  # a regression on our own shapes would be no independent check
        settings = Settings(data=settings.data, features=Features(numeric="rank"))
        features = learn_features(final.sample.columns, final.sample.outcomes, final.sample.weights, settings)
        encoder, x = learn_encoder(features, final.sample.columns, final.sample.weights, settings)
    with one_thread():
        regression = LogisticRegression(solver="newton-cholesky")
        regression.fit(x.T, final.sample.outcomes, final.sample.weights)
        pd = regression.predict_proba(encoder.transform(data.test.columns).T)[:, 1]
    auc = Ranking.of(pd, seen.outcomes, seen.weights).auc
    lead = development.model.history.test.auc - auc
    reach = Z_95 * auc_difference_error(seen, pd)
    return Challenger(auc, seen.mean((pd - seen.outcomes) ** 2), lead, lead - reach, lead + reach)


def challenger_sentence(challenger: Challenger) -> str:
    verdict = comparison(challenger.lead_low, challenger.lead_high)
    reach = f"{challenger.lead:+.3f} in AUC; 95% interval {challenger.lead_low:+.3f} to {challenger.lead_high:+.3f}"
    return f"It ranks {verdict} a plain logistic regression on the same columns ({reach})."


def challenger_table(test: GroupTable, challenger: Challenger) -> Tabulated:
    figures = (("This model", test.auc, test.brier), ("Logistic regression", challenger.auc, challenger.brier))
    rows = [[name, fixed(auc, 4), fixed(brier, 4)] for name, auc, brier in figures]
    legend = (
        "An untuned logistic regression on the ranks and weights of evidence of the same columns and rows, "
        "without class weights. A higher AUC and a lower Brier score are better."
    )
    return Tabulated((["Model", "Test AUC", "Test Brier score"], rows), "Challenger", legend)

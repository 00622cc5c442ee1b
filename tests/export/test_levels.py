"""A level is the same level however a table stores it."""

import unicodedata
from decimal import Decimal

import pytest

from tests.support import saved, sets

pytestmark = pytest.mark.filterwarnings("ignore::svmscore.SvmscoreWarning")

CASES = {  # the file's levels, the table's, and its SQL type
    "booleans": (["false", "true"], [False, True], None),
    "decimal codes": (["1", "2"], [Decimal("1.0000"), Decimal("2.0000")], "DECIMAL(10,4)"),
    "float codes": (["0", "10"], [0.0, 10.0], None),
    "long codes": (["10000001", "20000000000"], [10000001.0, 2e10], None),
    "fractions": (["0.5", "1.25"], [Decimal("0.5000"), Decimal("1.2500")], "DECIMAL(10,4)"),
    "codes as text": (["1.0000", "2.0000"], None, None),
    "dotted capital": (["İzmir", "Ankara"], None, None),
    "final sigma": (["ΒΟΛΟΣ", "ΑΘΗΝΑ"], None, None),
    "spaces": (["own", "rent"], ["\u00a0 own", "rent \r\n"], None),
    "line ends": (["own\nhome", "rent"], ["own\r\nhome", "rent"], None),
    "accents": (["peña", "pena"], None, None),
    "decomposed": (["Peña", "Łódź"], [unicodedata.normalize("NFD", level) for level in ("PEÑA", "ŁÓDŹ")], None),
    "composed": ([unicodedata.normalize("NFD", level) for level in ("peña", "łódź")], ["PEÑA", "Łódź"], None),
}


@pytest.mark.parametrize("case", CASES)
def test_a_level_matches(case, target, frame, once, agrees):
    (levels, stored, kind), frame = CASES[case], frame[:600]
    high = frame.utilisation.astype(float) > 0.4
    table = frame[["id", "default"]].assign(x=[levels[is_high] for is_high in high])
    settings = sets("data.categorical=[x]", "model.delta=balanced")
    once(("levels", case), saved(table, "train.csv"), "--target", "default", *settings)
    values = [(stored or levels)[is_high] for is_high in high[:20]]
    if kind and target in ("sqlite", "pmml", "jpmml"):  # they have no decimal type
        values, kind = list(map(str, values)), None
    assert agrees(target, table[:20], stored=table[:20].assign(x=values), types={"x": kind}).score.nunique() == 2

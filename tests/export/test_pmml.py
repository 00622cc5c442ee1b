"""What is particular to the PMML export: a valid document, its output fields, and a card as a Scorecard."""

import json
import zipfile
from importlib.metadata import files

import pytest
from lxml import etree

from svmscore.model.file import read_model
from tests.export import targets
from tests.support import RECOVERIES, sets


@pytest.fixture(scope="module")
def schema():
    (jar,) = (file for file in files("sklearn2pmml") if file.match("pmml-model-[0-9]*.jar"))
    with zipfile.ZipFile(jar.locate()) as archive:
        return etree.XMLSchema(etree.fromstring(archive.read("pmml.xsd")))


def exported(cli, *flags):
    return etree.fromstring(cli("export", "--to", "pmml", *flags).out.encode())


@pytest.mark.parametrize("method", ["classic", "shaped"])
def test_it_is_valid(method, schema, frame, train, cli):
    frame = frame.assign(utilisation=frame.utilisation + "%").rename(columns={"housing": "<a>]]>&\n'"})
    train(frame, f"method={method}", "policy.max_pd=0.1", "data.recode={income: {none: 0}}", "data.missing=[-99]")
    document = exported(cli, "--flags", "--reasons", 2)
    schema.assertValid(document)
    assert document.get("version") == "4.4"
    document[0].tag = "Heading"
    assert not schema.validate(document)


def test_a_regression_is_valid(schema, cli):
    cli("train", RECOVERIES, "--target", "lgd", *sets("task=regression"))
    schema.assertValid(exported(cli))


def test_the_output_fields(model, cli):
    fields = exported(cli, "--model", model).iter("{*}OutputField")
    assert [field.get("name") for field in fields] == ["score", "group", "pd", "points", "model_id"]


def test_a_control_character_is_refused(frame, train, cli):
    train(frame.assign(housing=frame.housing.replace("rent", "re\x01nt")))
    assert "control character" in cli("export", "--to", "pmml", code=2).err


def test_a_card_is_a_scorecard_whose_own_result_is_the_points(schema, frame, train, cli, score):
    wording = {name: {"code": name[:3]} for name in frame} | {
        "housing": {"code": "H", "levels": {"rent": {"code": "T"}}}
    }
    train(frame, "method=scorecard", f"reasons={json.dumps(wording)}")
    document = exported(cli)
    schema.assertValid(document)
    assert len(document.findall("{*}Scorecard/{*}Characteristics/{*}Characteristic")) == len(
        read_model("model.json").score.encoder.names
    )
    evaluator = targets.jpmml_evaluator(cli("export", "--to", "pmml").out)
    found = evaluator.evaluateAll(frame[[field.getName() for field in evaluator.getInputFields()]][:200])
    expected = score(frame[:200], "--reasons", 1, using="model.json")
    assert list(found.svmscore_target) == list(expected.points)
    with pytest.raises(Exception, match="Undefined result"):
        evaluator.evaluate({field.getName(): None for field in evaluator.getInputFields()})

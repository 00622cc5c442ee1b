"""Settings from a YAML file and from `--set`: their types, their error messages, and the template."""

import pytest

from svmscore.config.loading import build_settings, parse_assignments, read_config
from svmscore.config.schema import Settings
from svmscore.config.template import HELP, config_template
from svmscore.core.errors import InputError


def loaded(tmp_path, text):
    (tmp_path / "config.yaml").write_text(text)
    return build_settings(read_config(tmp_path / "config.yaml"))


def test_scalars_are_typed_by_the_schema(tmp_path):
    settings = loaded(
        tmp_path,
        "\ufeffmodel: {C: 1e-3, kernel: Linear}\r\ndata:\n  bad: no\n  target: 007\n  missing: [NULL, None]\nsplit:\n",
    )
    assert (settings.model.C, settings.model.kernel) == (0.001, "linear")
    assert (settings.data.bad, settings.data.target, settings.data.missing) == (["no"], "007", ["NULL", "None"])


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("model: {kernal: rbf}", 'Did you mean "model.kernel"'),
        ("modle: {C: 1}", 'Did you mean "model"'),
        ("C: 1", 'Did you mean "model.C"'),
        ("model: {C: 1, C: 2}", "given twice"),
        ("model: {C: -1}", "model.C can't be"),
        ("model: {C: .nan}", "model.C can't be"),
        ("model:\n\tC: 1", "line 2"),
        ("- a", "key: value"),
        ("a: &a [*a]", "limit"),
        ("a: " + "[" * 5000, "depth|deeper"),
        ("model: {kernel: linear, gamma: 2}", "model.gamma does not apply"),
        ("model: {kernel: rbf, loss: squared_hinge}", "landmarks"),
        ("model: {margin: hard, C: 1}", "model.C does not apply"),
        ("model: {C_pos: 1}", "go together"),
        ("{task: regression, model: {delta: 2}}", "model.delta does not apply"),
        ("{model: {kernel: rbf}, features: {ramps: 4}}", "features.ramps does not apply"),
        ("groups: {rule: fixed, cuts: [1, 0]}", "strictly rise"),
        ("groups: {count: 5}", "groups.count does not apply"),
    ],
    ids=lambda value: value[:30],
)
def test_bad_configs_name_the_cause(text, message, tmp_path):
    with pytest.raises(InputError, match=message):
        loaded(tmp_path, text)


def test_set_takes_yaml_and_bare_punctuation():
    values = parse_assignments(["data.drop=[a, b]", "data.decimal=,", "data.separator=|", "data.date_format=%d/%m/%Y"])
    assert list(values.values()) == [["a", "b"], ",", "|", "%d/%m/%Y"]


def test_the_template_holds_every_key_and_reads_back(tmp_path):
    assert HELP.keys() == Settings().flat().keys()
    settings = build_settings(
        {"data.target": "a: #b", "data.bad": ["null", "x y"], "model.C": 1e-7, "data.header": False}
    )
    assert loaded(tmp_path, config_template(settings, tmp_path / "config.yaml")).flat() == settings.flat()


def test_a_list_of_merges(tmp_path):
    model = loaded(tmp_path, "model: {<<: [&a {C: 1}, &b {C: 2, delta: 3, tol: 0.1}], tol: 0.01}").model
    assert (model.C, model.delta, model.tol) == (1, 3, 0.01)

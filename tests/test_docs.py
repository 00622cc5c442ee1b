"""The README and docs are true: commands print what is shown, links work, and every key, code and option is there."""

import os
import re
import subprocess
import sys
from pathlib import Path

import pytest
import typer.main

from svmscore.cli.app import app
from svmscore.config.schema import Settings
from svmscore.core.codes import CODES, PURPOSES, Purpose
from tests.export import servers
from tests.support import ROOT, real

PAGES = sorted((ROOT / "docs").glob("*.md"))


def page(name):
    return (ROOT / "docs" / name).read_text()


def blocks(path):
    return re.findall(r"^```(sh|python|output)\n(.*?)^```", path.read_text(), re.MULTILINE | re.DOTALL)


@pytest.fixture
def warehouse():
    """The variables by which psql finds an empty server."""
    with servers.postgres() as connect, connect() as connection:
        yield {"PGHOST": connection.info.host, "PGUSER": connection.info.user, "PGDATABASE": connection.info.dbname}


@pytest.mark.parametrize("path", [path for path in PAGES if blocks(path)], ids=lambda path: path.stem)
def test_the_commands_run_and_print_what_is_shown(path, tmp_path, request):
    environment = os.environ | {"PATH": f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}"}
    if "psql" in path.read_text():
        environment |= request.getfixturevalue("warehouse")
    printed = []
    for language, code in blocks(path):
        if language == "output":
            for line in code.splitlines():
                assert any(printed_line.startswith(line.removesuffix("...")) for printed_line in printed), line
            continue
        command = ["sh", "-ec", code] if language == "sh" else [sys.executable, "-c", code]
        result = subprocess.run(command, cwd=tmp_path, env=environment, capture_output=True, text=True)
        assert result.returncode == 0, result.stderr
        printed = (result.stdout + result.stderr).splitlines()


def test_the_readme_shows_real_output(model, cli):
    shown = re.search(r"^Test: .*?^AUC .*?$", (ROOT / "README.md").read_text(), re.MULTILINE | re.DOTALL)[0]
    assert shown in cli("bucket", "--model", model).out


def test_the_readme_shows_a_real_card(cli):
    shown = re.search(r"^Column .*?(?=^```)", (ROOT / "README.md").read_text(), re.MULTILINE | re.DOTALL)[0]
    options = ["--target", "BAD", "--method", "scorecard", "--set", "features.blanks=worst"]
    printed = cli("train", real("hmeq.csv"), *options).out
    assert set(shown.splitlines()) <= set(printed.splitlines())


def test_every_config_key_is_documented():
    assert [key for key in Settings().flat() if f"`{key}`" not in page("config.md")] == []


def test_every_code_is_documented_as_what_it_is():
    stops, warnings, notes, counts = re.split(r"^## .*", page("codes.md"), flags=re.MULTILINE)[2:]
    explained = r"^\*\*`([a-z-]+)`\.\*\*"
    found = dict.fromkeys(re.findall(explained, stops, re.MULTILINE), "stop")
    found |= dict.fromkeys(re.findall(explained, warnings, re.MULTILINE), "warning")
    found |= dict.fromkeys(re.findall(r"^\| `([a-z-]+)`", notes, re.MULTILINE), "note")
    found |= dict.fromkeys(re.findall(r"`([a-z-]+)`", counts), "count")
    assert found == {name: "stop" if code.stops else code.level for name, code in CODES.items()}


def test_the_runs_that_each_code_stops_are_documented():
    table = page("codes.md").split("| a run that | is stopped by |")[1].split("\n\n")[0]
    for purpose, row in zip(Purpose, table.splitlines()[2:], strict=True):
        commands, codes = (set(re.findall(r"`([a-z-]+)`", cell)) for cell in row.split("|")[1:3])
        assert {command for command, purposes in PURPOSES.items() if purpose in purposes} <= commands
        assert codes == {name for name, code in CODES.items() if purpose in code.stops}


def test_every_option_is_documented():
    options = {
        parameter.opts[0] for command in typer.main.get_command(app).commands.values() for parameter in command.params
    }
    assert [option for option in options if option.startswith("--") and option not in page("commands.md")] == []


def test_links_lead_somewhere():
    for path in [ROOT / "README.md", *PAGES]:
        for file, anchor in re.findall(r"\]\(([^)#:]+)#?([^):]*)\)", path.read_text()):
            assert (path.parent / file).exists(), (path, file)
            if anchor:
                headings = re.findall(r"^#+ (.*)", (path.parent / file).read_text(), re.MULTILINE)
                assert anchor in [re.sub(r"[^\w -]", "", heading).lower().replace(" ", "-") for heading in headings], (
                    path,
                    anchor,
                )

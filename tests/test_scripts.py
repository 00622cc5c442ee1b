"""The scripts outside the package, which mypy and the other tests don't reach."""

import pkgutil
import re
import runpy

from tests.support import RECOVERIES, ROOT

# A pattern, not a parser, because some benchmarks hold programs in strings.
IMPORT = re.compile(r"^ *from (svmscore[\w.]*) import (\([^)]*\)|.*)", re.MULTILINE)


def test_the_sample_of_recoveries_is_what_its_script_prints(capsys):
    runpy.run_path(str(RECOVERIES.with_name("make_recoveries.py")))
    assert capsys.readouterr().out == RECOVERIES.read_text()


def test_the_benchmarks_import_only_what_the_package_has():
    source = "\n".join(path.read_text() for path in (ROOT / "benchmarks").glob("*.py"))
    imports = IMPORT.findall(source)
    assert imports
    for module, names in imports:
        for name in re.findall(r"(\w+)(?: as \w+)?", names):
            pkgutil.resolve_name(f"{module}.{name}")

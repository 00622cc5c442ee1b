"""The settings of `train`, `tune`, `screen` and `init`: a config, beaten by --set, beaten by the named flags."""

from pathlib import Path

from svmscore.config.combinations import method_needed
from svmscore.config.loading import DEFAULT_CONFIG, GridFile, build_settings, merged, parse_assignments, read_config
from svmscore.config.schema import Settings
from svmscore.core.errors import InputError
from svmscore.core.notices import Notice

_SPLIT_KEYS = ("split.test_size", "split.date", "split.test_from")
_NAMING_KEYS = ("data.path", "data.target", "data.bad", "data.good")


def choose_config(data: str | None, config: Path | None) -> Path | None:
    """The config to read: the one named, or the default one if there is no DATA either. Otherwise None."""
    if config or data:
        return config
    if not DEFAULT_CONFIG.exists():
        raise InputError(
            f"there is no DATA, no --config and no {DEFAULT_CONFIG}.\n"
            "Name a file (svmscore train loans.csv --target default), or make a demo: svmscore init --sample"
        )
    return DEFAULT_CONFIG


def unused_config(config: Path | None, settings: Settings) -> list[Notice]:
    """A notice if the default config exists but was not read. Given DATA, a run reads no config unless it is named."""
    if config or not DEFAULT_CONFIG.exists():
        return []
    used = settings.flat()
    try:
        configured = build_settings(read_config(DEFAULT_CONFIG)).changed()
        lacking = [key for key, value in configured.items() if key not in _NAMING_KEYS and value != used[key]]
    except InputError:
        lacking = ["settings that can't be read"]
    finding = f"{DEFAULT_CONFIG} is here but was not used, because DATA was given."
    if lacking:
        finding += f" It holds {', '.join(lacking)}."
    return [
        Notice(
            "unused-config",
            finding,
            remedy=f"To use it: --config {DEFAULT_CONFIG}",
            degree="serious" if lacking else "slight",
        )
    ]


def gather_settings(
    config: Path | None,
    assignments: list[str] | None,
    data: str | None,
    target: str | None,
    bad: list[str] | None,
    method: str | None = None,
    test: str | None = None,
    grid: GridFile | bool = False,
    infer_from: str | None = None,
) -> Settings:
    """Build a run's settings from its config, its --set assignments and its named flags.

    `grid` is tune's: a file, or whether tune.grid is used. If the grid varies the method, the settings that only a
    scorecard takes are allowed.
    """
    values = read_config(config) if config else {}
    if test:  # the flag beats whatever split the config has
        values = {key: value for key, value in values.items() if key not in _SPLIT_KEYS}
    flags = {"data.path": data, "data.target": target, "data.bad": bad, "method": method, "split.test_path": test}
    flags["data.infer_from"] = infer_from
    values = merged(values, parse_assignments(assignments or []))
    values |= {key: value for key, value in flags.items() if value}
    needed = method_needed(values)
    if grid and needed:
        axes = grid.axes if isinstance(grid, GridFile) else values.get("tune.grid")
        if isinstance(axes, dict) and "method" in axes:
            values["method"] = needed
    return build_settings(values)

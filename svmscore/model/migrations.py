"""Older model files, brought up to today's format one step at a time. A step never reads today's defaults."""

from collections.abc import Callable
from typing import Any

Content = dict[str, Any]  # a file's JSON, whose shape only the step for its format knows


def _from_format_1(content: Content) -> Content:
    """Format 1 kept what scoring needs inside its settings."""
    settings = content["settings"]
    kept = "missing not_missing separator decimal thousands date_format encoding header sheet id target bad good"
    lending = {"points": {"base": 600, "odds": 50, "pdo": 20}} if content["task"] != "regression" else {}
    return (
        content
        | lending
        | {
            "reading": {key: settings["data"][key] for key in kept.split()} | {"recode": {}, "weight_kind": None},
            "thresholds": settings["validation"],
        }
    )


def _from_format_2(content: Content) -> Content:
    """Format 2 read each of a statistics package's missing codes as a blank."""
    return content | {"reading": content["reading"] | {"special": []}}


_STEPS: list[Callable[[Content], Content]] = [_from_format_1, _from_format_2]
FORMAT_VERSION = len(_STEPS) + 1


def migrated(content: Content, version: int) -> Content:
    for step in _STEPS[version - 1 :]:
        content = step(content)
    return content

"""YAML with every scalar left as text, so that the schema types it: `1e-3` is a number and `no` a category."""

from collections import ChainMap
from pathlib import Path

import yaml

from svmscore.core.documents import Document, Json
from svmscore.core.errors import InputError, quoted

MAX_BYTES = 1_000_000
_NULLS = ("", "~", "null")
_LOADER = getattr(yaml, "CBaseLoader", yaml.BaseLoader)
_MAX_DEPTH = 20


def read_yaml(path: Path) -> Document:
    """Read a YAML file of `key: value` lines. An empty file gives no values."""
    try:
        with path.open(encoding="utf-8-sig") as file:
            text = file.read(MAX_BYTES + 1)
    except OSError as error:
        raise InputError(
            f"{path}: {error.strerror}.\nCheck the path, or write a config with `svmscore init`."
        ) from None
    except UnicodeError:
        raise InputError(f"{path} is not UTF-8 text.\nSave it with the UTF-8 encoding.") from None
    document = parse_yaml(text, str(path))
    if not isinstance(document, dict | None):
        raise InputError(f"{path} must hold `key: value` lines, not a single value or a list.")
    return document or {}


def parse_yaml(text: str, where: str) -> Json:
    """Parse YAML into lists, mappings, texts and None, within limits of size and depth. Errors begin with `where`."""
    builder = _Builder(where)
    builder.spend(len(text))
    try:
        depth = 0
        for event in yaml.parse(text, _LOADER):  # composing recurses, so the depth is checked first
            if isinstance(event, yaml.CollectionStartEvent):
                depth += 1
            elif isinstance(event, yaml.CollectionEndEvent):
                depth -= 1
            builder.require_shallow(depth)
        node = yaml.compose(text, _LOADER)
    except yaml.YAMLError as error:
        mark = getattr(error, "problem_mark", None)
        place = f", line {mark.line + 1}, column {mark.column + 1}" if mark else ""
        raise InputError(
            f"{where}{place}: not valid YAML: {getattr(error, 'problem', None) or 'unreadable characters'}.\n"
            "Indent with spaces, not tabs, and put quotes round values that hold punctuation."
        ) from None
    return _Builder(where).build(node, 0, nullable=True) if node else None


class _Builder:
    """Turns nodes into plain values, counting the size that aliases expand to."""

    def __init__(self, where: str) -> None:
        self.where = where
        self.size = 0

    def spend(self, size: int) -> None:
        self.size += size
        if self.size > MAX_BYTES:
            raise InputError(f"{self.where} is over the limit of 1 MB for a config, with its aliases expanded.")

    def require_shallow(self, depth: int) -> None:
        if depth > _MAX_DEPTH:
            raise InputError(f"{self.where} nests values deeper than the limit of {_MAX_DEPTH} levels.")

    def build(self, node: yaml.Node, depth: int, nullable: bool = False) -> Json:
        self.require_shallow(depth)
        self.spend(1)
        if isinstance(node, yaml.ScalarNode):
            self.spend(len(node.value))
            return None if nullable and not node.style and node.value.lower() in _NULLS else node.value
        if isinstance(node, yaml.SequenceNode):
            return [self.build(child, depth + 1) for child in node.value]
        mapping: Document = {}
        inherited: Document = {}
        for key_node, value_node in node.value:
            key = str(self.build(key_node, depth + 1))
            value = self.build(value_node, depth + 1, nullable=True)
            if key in mapping:
                line = key_node.start_mark.line + 1
                raise InputError(f"{self.where}, line {line}: the key {quoted(key)} is given twice.\nKeep one.")
            merged = value if isinstance(value, list) else [value]
            if key == "<<" and all(isinstance(parent, dict) for parent in merged):
                inherited = dict(ChainMap(*merged))  # the earlier wins
            else:
                mapping[key] = value
        return inherited | mapping

"""How levels and numbers are written. `export --to python` copies this module: it needs the standard library only."""

import re
import unicodedata

_WHOLE_NUMBER = re.compile(r"\+?(-?\d+)(?:[.,]0{1,2}|\.0{4,})?")
_BARE_ZERO = re.compile(r"[.,]0+")
_EXPONENT = r"(?:[eE][-+]?\d+)?"
DECORATIONS = (  # what surrounds a number's digits, and what replaces it
    ("[\u00a0\u202f\u2009]", " "),
    ("\u2019", "'"),
    ('^\'|^="|"$', ""),
    ("^[\u2212\u2013]", "-"),
    (r"^\((.*)\)$", r"-\1"),
    (r"^([-+]?)[$€£¥₹] ?", r"\1"),
    (r" ?[%$€£¥₹]$", ""),
    (r"^([\d.,]+)-$", r"-\1"),
)


def level_name(cell: str) -> str:
    """The level that a cell holds. Case and surrounding spaces make no new level, and nor does 1.00 for 1."""
    name = cell.strip().lower()
    whole = _WHOLE_NUMBER.fullmatch(name)
    return whole[1] if whole else name


def level_key(name: str) -> str:
    """A looser form of a level, for matching. It ignores line ends, composed accents, full width and .00 for 0."""
    name = name.replace("\r\n", "\n").replace("\r", "\n")
    if not name.isascii():
        name = level_name(unicodedata.normalize("NFKC", name)).replace("ς", "σ")
    return "0" if _BARE_ZERO.fullmatch(name) else name


def number_pattern(mark: str) -> str:
    """A regular expression for a number with this decimal mark, with or without thousands separators."""
    other = "," if mark == "." else r"\."
    grouped = rf"[1-9]\d{{0,2}}(?:[{other} ']\d{{3}})+|[1-9]\d?(?:{other}\d\d)+{other}\d{{3}}"  # the second: lakhs
    return rf"^[-+]?(?:(?:\d+|{grouped})(?:[{mark}]\d*)?|[{mark}]\d+){_EXPONENT}$"

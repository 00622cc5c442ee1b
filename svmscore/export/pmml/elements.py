"""The XML elements that PMML is made of."""

from collections.abc import Sequence
from functools import reduce
from xml.etree.ElementTree import Element

_DEEPEST = 16  # branches in one nest of ifs; XML parsers limit the depth
Branches = Sequence[tuple[Element, Element]]


def first_of(branches: Branches, otherwise: Element) -> Element:
    """Nested ifs that give the value of the first branch that holds. A long list is halved, and halved again."""
    if len(branches) <= _DEEPEST:
        return reduce(lambda rest, branch: apply("if", *branch, rest), reversed(branches), otherwise)
    head = branches[: len(branches) // 2]
    tail = branches[len(branches) // 2 :]
    return apply(
        "if", apply("or", *(when for when, _ in head)), first_of(head[:-1], head[-1][1]), first_of(tail, otherwise)
    )


def element(tag: str, *children: Element, **attributes: str) -> Element:
    """An XML element with these children and attributes."""
    element = Element(tag, attributes)
    element.extend(children)
    return element


def typed_field(tag: str, name: str, kind: str, *children: Element, **attributes: str) -> Element:
    """An element that declares a field of data type `kind`. A string is categorical, and all else continuous."""
    return element(
        tag,
        *children,
        name=name,
        optype="categorical" if kind == "string" else "continuous",
        dataType=kind,
        **attributes,
    )


def apply(function: str, *arguments: Element) -> Element:
    """A call of one of PMML's built-in functions."""
    return element("Apply", *arguments, function=function)


def constant(value: str | float, kind: str | None = None) -> Element:
    """A constant, which is a string or a double unless `kind` says otherwise."""
    constant = element("Constant", dataType=kind or ("string" if isinstance(value, str) else "double"))
    constant.text = value if isinstance(value, str) else repr(float(value))
    return constant


def missing(kind: str) -> Element:
    """A missing value of this data type."""
    return element("Constant", dataType=kind, missing="true")

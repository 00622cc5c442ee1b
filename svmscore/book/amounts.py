"""What --exposure, --lgd and --margin name: a number, a column or an offer."""

import pyarrow as pa

from svmscore.book.setup import ScoringSetup
from svmscore.core.errors import InputError, quoted
from svmscore.core.notices import Notice
from svmscore.reading.columns.numbers import Numbers, given_mark, likeliest_mark, number_cells
from svmscore.reading.columns.schema import lone_point_is_decimal
from svmscore.reading.files.batch import Source
from svmscore.reading.files.names import find_column, named

LARGEST_SHARE = 5  # costs can take a loss past the exposure, but 45 is a percentage
PERCENT_LIKE = {"--lgd": 1.5, "--margin": 1.0}  # a larger share is more likely a percentage
NO_AMOUNT = "but it must be a number, 0 or more, and no special code"
SHARE_REMEDY = "Give shares, such as 0.45, or write them with a % sign."


def constant_share(text: str, option: str) -> float | None:
    """The share that an option gives, such as 0.45 or 45%; None if it names a column or an offer."""
    try:
        value = float(text.removesuffix("%")) / (100 if text.endswith("%") else 1)
    except ValueError:
        return None
    if not 0 <= value <= LARGEST_SHARE:
        remedy = "Give a share of the exposure, or a column."
        if LARGEST_SHARE < value <= 100 and not text.endswith("%"):
            remedy += f" For {value:g}%, give {value / 100:g} or {value:g}%."
        raise InputError(f"{option} can't be {text}.\n{remedy}")
    return value


def share_text(text: str | None, option: str) -> str:
    """An option's share in words, as it was understood."""
    if text is None:
        return "not given"
    constant = constant_share(text, option)
    return f"each row's {text}" if constant is None else f"{100 * constant:g}%"


def percent_like_notice(text: str, option: str, typical: float) -> Notice:
    """A notice that a share is so large that it may have been meant as a percentage."""
    message = f"{option} {text} is read as {typical:.0%} of the exposure."
    return Notice("percent-like", message, remedy=f"For {typical:g}%, give {typical / 100:g}.")


def offer_named(name: str, option: str, setup: ScoringSetup, source: Source) -> str | None:
    """The offer that an option names in place of a column of amounts, or None if it names no offer."""
    offer = named(name, {offer.name: offer for offer in setup.model.lending.offers})
    if not offer:
        return None
    if find_column(name, source.columns):
        raise InputError(
            f"{option} {quoted(name)} is both an offer and a column of {source.name}.\n"
            "Rename the column, and name the one that you mean."
        )
    if offer.levels:
        raise InputError(f"{option} {quoted(name)} is an offer of text.\nName one that is a number.")
    return offer.name


def read_numbers(cells: pa.Array, column: str, setup: ScoringSetup, source: Source) -> Numbers:
    """A column beside the scores, read as the model's own numbers are."""
    parsed = number_cells(cells, setup.data, column)
    trained = named(column, {column_type.name: column_type.decimal for column_type in setup.schema.inputs})
    is_saved_alike = source.separator == setup.schema.separator
    mark = given_mark(setup.data) or (trained if is_saved_alike else None) or likeliest_mark([parsed])
    return parsed.read(mark, lone_point_is_decimal(source))

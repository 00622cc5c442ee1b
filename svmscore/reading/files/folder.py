"""A folder of Parquet parts, laid out as Spark and Hive write them."""

import os
from collections.abc import Mapping
from dataclasses import dataclass, field
from itertools import chain
from pathlib import Path
from urllib.parse import unquote

import pyarrow as pa

from svmscore.core.errors import InputError, listed
from svmscore.core.notices import Notice
from svmscore.writing.rows import is_parquet_name

PARQUET_MAGIC = b"PAR1"
_HIVE_NULL = "__HIVE_DEFAULT_PARTITION__"
_DATA_SUFFIXES = frozenset(
    ".csv .tsv .psv .dat .data .json .jsonl .ndjson .xls .xlsx .xlsm .xlsb .ods .sas7bdat .xpt .dta .sav .zsav .por "
    ".orc .avro .feather .arrow .gz .zip".split()
)
_TABLE_LOGS = {"_delta_log": "a Delta", ".hoodie": "a Hudi", "metadata/*.metadata.json": "an Iceberg"}


@dataclass(frozen=True)
class Part:
    """One file to read, with the columns that the names of its folders give it."""

    path: str
    constants: Mapping[str, str | None] = field(default_factory=dict)  # from key=value folders


def parts_of(path: str) -> tuple[list[Part], list[Notice]]:
    """The Parquet files in a folder, and a notice if it holds others. A path that is no folder is its own one part.

    Names that start with _ or . are a writer's workings, and are passed over.
    """
    if not os.path.isdir(path):
        return [Part(path)], []
    import pyarrow.dataset

    _refuse_logged_table(Path(path))
    try:
        listing = pyarrow.dataset.dataset(path, pa.schema([]), "parquet", ignore_prefixes=["_", "."])
        files = sorted(str(Path(path, os.path.relpath(file, path))) for file in listing.files)
        skipped = [file for file in files if not _is_parquet(file)]
    except (OSError, UnicodeError, pa.ArrowException) as error:
        raise InputError(
            f"{path} can't be read: {error}.\nCheck the names and permissions of the files in it."
        ) from None
    if len(skipped) == len(files):
        raise InputError(f"{path} is a folder with no Parquet files.\nName the files to read.")
    parts = [Part(file, _constants(os.path.relpath(file, path))) for file in sorted(set(files) - set(skipped))]
    if not skipped:
        return parts, []
    names = listed(os.path.relpath(file, path) for file in skipped)
    finding = f"{path}: skipped {len(skipped):,} of its files, which are not Parquet: {names}."
    if not any(_DATA_SUFFIXES.intersection(Path(file.lower()).suffixes) for file in skipped):
        return parts, [Notice("skipped-files", finding, degree="slight")]
    return parts, [Notice("skipped-files", finding, remedy="Save their rows as Parquet, or name each file.")]


def _is_parquet(path: str) -> bool:
    """Whether a file is Parquet by its first bytes or its name, so that a part cut short is an error and not a gap."""
    with open(path, "rb") as file:
        return file.read(4) == PARQUET_MAGIC or is_parquet_name(path)


def _constants(relative: str) -> dict[str, str | None]:
    pairs = (folder.split("=", 1) for folder in Path(relative).parent.parts if "=" in folder)
    return {unquote(key): None if value == _HIVE_NULL else unquote(value) for key, value in pairs}


def _refuse_logged_table(folder: Path) -> None:
    """Refuse a Delta, Hudi or Iceberg table, as only its log says which of its files are current.

    The folder may be the table, be a part of it, or hold it.
    """
    tops = [folder.resolve()]
    while "=" in tops[-1].name or tops[-1].name == "data":
        tops.append(tops[-1].parent)
    for log, kind in _TABLE_LOGS.items():
        if any(chain(folder.rglob(log), *(top.glob(log) for top in tops[1:]))):
            raise InputError(
                f"{folder} is {kind} table, whose folder also holds rows that were deleted or replaced.\n"
                "Export its current rows to plain Parquet or CSV."
            )

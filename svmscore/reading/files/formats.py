"""Which reader a file needs. Its first bytes decide, not its name."""

import codecs
import gzip
import io
import re
import zipfile
from collections.abc import Mapping, Sequence
from typing import IO, cast

from svmscore.config.schema import Reading
from svmscore.core.errors import InputError, listed, quoted
from svmscore.reading.files.batch import Source
from svmscore.reading.files.delimited import read_delimited
from svmscore.reading.files.folder import PARQUET_MAGIC
from svmscore.reading.files.json_rows import read_json
from svmscore.reading.files.typed import read_parquet

MOST_WRAPPINGS = 2  # such as a gzip file inside a zip
_HEAD_BYTES = 4096
_JSON = re.compile(rb'(?:\xef\xbb\xbf)?\s*(?:(\[)\s*[{\]]|\{ *(\r?\n)?\s*"(?:[^"\\]|\\.)*"\s*:)')

# Functions of statistical.py, which is imported only when such a file is met.
_STATISTICAL_READERS = {
    rb"\0{12}\xc2\xea\x81\x60": "read_sas",
    rb"HEADER RECORD\*{7}LIB": "read_sas_transport",
    rb"<stata_dta>|[\x66-\x73][\x01\x02]\x01": "read_stata",
    rb"\$FL[23]": "read_spss",
}


_REFUSED_FORMATS = {
    rb"SQLite format 3\0": "a SQLite database",
    rb"(?s).{8}DUCK@?\0": "a DuckDB database",
    rb"(?s).{4}Standard (Jet|ACE) DB": "an Access database",
    rb"ARROW1\0": "an Arrow or Feather file",
    rb"%PDF-": "a PDF",
    rb"RD[ABX][23]\n|X\n\0\0\0[\x02\x03]": "R data",
    rb"\x89HDF\r\n": "an HDF5 file",
    rb"\x80[\x02-\x05]": "a Python pickle",
}
_OTHER_PACKINGS = {
    rb"BZh[1-9]1AY&SY": "bzip2",
    rb"\xfd7zXZ\0": "xz",
    rb"\x28\xb5\x2f\xfd": "Zstandard",
    rb"7z\xbc\xaf": "7-Zip",
    rb"Rar!\x1a": "RAR",
}
_CONTROLS = frozenset(range(32)) - frozenset(b"\t\n\r")
_MOST_CONTROLS = 4  # different ones in a text file, such as a separator and an end-of-file mark


def source_of(
    file: IO[bytes],
    name: str,
    reading: Reading,
    wanted: Sequence[str],
    constants: Mapping[str, str | None],
    wrappings: int = 0,
) -> Source:
    """Open a file with the reader for its format, after unpacking it if it is gzip or zip.

    `constants` are the extra columns of a Parquet part. `wrappings` counts the layers unpacked so far.
    """
    head = file.read(_HEAD_BYTES)
    file.seek(0)
    if (inner := _unwrapped(file, head, name)) is not None:
        if wrappings == MOST_WRAPPINGS:
            raise InputError(f"{name} is compressed more than {MOST_WRAPPINGS} times over.\nUnpack it.")
        return source_of(inner, name, reading, wanted, constants, wrappings + 1)
    if head.startswith(PARQUET_MAGIC):
        return read_parquet(file, name, constants)
    if head.startswith((b"PK\x03\x04", b"\xd0\xcf\x11\xe0")):
        from svmscore.reading.files.workbook import read_workbook

        return read_workbook(file, name, reading, wanted)
    for magic, reader in _STATISTICAL_READERS.items():
        if re.match(magic, head):
            from svmscore.reading.files import statistical

            return getattr(statistical, reader)(file, name, reading)
    _require_text(head, name, reading)
    text = _decoded(file, reading.encoding)
    is_named_json = name.lower().endswith((".json", ".jsonl", ".ndjson"))  # so text above it is a fault, not a header
    found = _JSON.search(head) if is_named_json else _JSON.match(head)
    if found:
        return read_json(text, name, is_one_value=any(found.groups()))
    return read_delimited(text, name, reading, wanted)


def _require_text(head: bytes, name: str, reading: Reading) -> None:
    """Refuse a binary file of any other format by saying what it is, since advice about encodings would mislead."""
    for magic, packing in _OTHER_PACKINGS.items():
        if re.match(magic, head):
            raise InputError(f"{name} is packed with {packing}, which svmscore does not read.\nUnpack it first.")
    kind = next((kind for magic, kind in _REFUSED_FORMATS.items() if re.match(magic, head)), None)
    may_be_utf_16 = reading.encoding != Reading().encoding or head.startswith((codecs.BOM_LE, codecs.BOM_BE))
    if not kind and not may_be_utf_16 and len(_CONTROLS.intersection(head)) > _MOST_CONTROLS:
        kind = "a binary file of an unknown kind"
    if kind:
        raise InputError(f"{name} is {kind}, which svmscore does not read.\nSave the table as CSV or Parquet.")


def _unwrapped(file: IO[bytes], head: bytes, name: str) -> IO[bytes] | None:
    """The file inside a gzip or zip file; None for any other. A workbook is a zip file too, and stays whole."""
    if head.startswith(b"\x1f\x8b"):
        return cast(IO[bytes], gzip.GzipFile(fileobj=file))
    if not head.startswith(b"PK\x03\x04"):
        return None
    archive = zipfile.ZipFile(file)
    file.seek(0)
    if {"[Content_Types].xml", "mimetype"} & set(archive.namelist()):
        return None
    members = [member for member in archive.namelist() if not re.search(r"/$|(^|/)(\.[^./]|__MACOSX)", member)]
    if len(members) != 1:
        raise InputError(f"{name} holds {len(members)} files: {listed(members)}.\nUnpack it, and name the one to read.")
    try:
        return archive.open(members[0])
    except RuntimeError as error:  # a password, or a method that Python lacks
        raise InputError(f"{name} can't be unpacked ({error}).\nUnpack it first.") from None


def _decoded(binary: IO[bytes], encoding: str) -> io.TextIOWrapper:
    try:
        return io.TextIOWrapper(cast(io.BufferedReader, binary), encoding)
    except LookupError:
        raise InputError(f"data.encoding: {quoted(encoding)} is not an encoding.\nTry utf-8, cp1252 or gbk.") from None

"""The file and line that each row came from, where several files are read as one."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from svmscore.core.arrays import Indices
from svmscore.core.errors import InputError
from svmscore.reading.files.batch import Source, name_of


@dataclass(frozen=True)
class Origins:
    sources: Sequence[Source]
    files: Indices  # for each row, its place in `sources`
    lines: Indices

    @classmethod
    def of(cls, sources: Sequence[Source], lines: Sequence[Indices]) -> "Origins":
        """`lines` are each file's."""
        files = np.repeat(np.arange(len(sources), dtype=np.min_scalar_type(len(sources))), list(map(len, lines)))
        return cls(sources, files, np.concatenate(lines))

    def __getitem__(self, rows: Indices) -> "Origins":
        return Origins(self.sources, self.files[rows], self.lines[rows])

    @property
    def name(self) -> str:
        return name_of([source.name for source in self.sources])

    def place(self, row: int) -> str:
        source = self.sources[self.files[row]]
        return f"{source.name}, {source.line_word} {self.lines[row]}"

    def error(self, row: int, cause: str, remedy: str) -> InputError:
        return InputError(f"{self.place(row)}: {cause}.\n{remedy}")

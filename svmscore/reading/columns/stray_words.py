"""Words in columns of numbers. All of them are named at once, with settings that can be pasted back."""

import re
from collections import Counter
from dataclasses import dataclass, field
from itertools import chain

import pyarrow as pa

from svmscore.config.schema import Reading
from svmscore.core.errors import quoted, set_option
from svmscore.reading.files.mixed import as_text
from svmscore.reading.files.names import find_column, named

MOST_WORDS = 40  # more are no markers, but a column that has slipped or is not numbers
MARK_REMEDY = "If the file has another decimal mark, set data.decimal."


@dataclass
class StrayWords:
    """A count of the words that were found in each column of numbers. Its length is the number of different ones."""

    by_column: dict[str, Counter[str]] = field(default_factory=dict)

    def add(self, column: str, cells: pa.Array) -> None:
        """Count the words among a column's unreadable cells.

        Misspelt numbers are passed over: as a marker, 12,00 would blank every 12.
        """
        if len(self) <= MOST_WORDS:
            counts = as_text(cells).value_counts().to_pylist()
            words = {
                entry["values"]: entry["counts"]
                for entry in counts
                if not re.fullmatch(r"[-+\d.,' %]*\d[\d.,' %]*", entry["values"])
            }
            if words:
                self.by_column.setdefault(column, Counter()).update(words)

    def __len__(self) -> int:
        return sum(map(len, self.by_column.values()))

    def remedy(self, given: Reading, categorical: list[str] | None = None) -> str:
        """The text that lists the words, and the --set option for each thing that they may mean.

        Each option keeps what is `given` already. `categorical` is None where the columns' types are settled.
        """
        found = []
        for column, words in self.by_column.items():
            commonest = ", ".join(f"{quoted(word)} ({count:,})" for word, count in words.most_common(MOST_WORDS // 4))
            found.append(f"{quoted(column)} holds {commonest}")
        lines = [f"The words among numbers: {'; '.join(found)}."]
        if len(self) > MOST_WORDS:
            lines.append("There are many more. Check that the file's columns have not slipped.")
        else:
            recode = {
                column: dict.fromkeys(words, 0) | dict(named(column, given.recode) or {})
                for column, words in self.by_column.items()
            }
            others = {column: words for column, words in given.recode.items() if not find_column(column, list(recode))}
            lines.append(f"If they mean missing: {set_option('data.missing', self._markers(given))}")
            lines.append(
                f"If they stand for numbers, change the zeros in this: {set_option('data.recode', others | recode)}"
            )
        if categorical is not None:
            lines.append(
                f"If the columns are categories: {set_option('data.categorical', [*categorical, *self.by_column])}"
            )
        return "\n".join(lines)

    def _markers(self, given: Reading) -> list[str] | dict[str, list[str]]:
        """The value of `data.missing` with these words added.

        It is by column where it can be, as a word such as "none" may be a real level of another.
        """
        if isinstance(given.missing, list) and given.missing:
            return list(dict.fromkeys(chain(given.missing, *self.by_column.values())))
        earlier = given.missing if isinstance(given.missing, dict) else {}
        return earlier | {column: [*earlier.get(column, []), *words] for column, words in self.by_column.items()}

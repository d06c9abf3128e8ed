"""The files of an output folder, and their paths in it: `country=fr/part-r-00000.csv`."""

import re
from collections.abc import Sequence
from typing import NamedTuple

from fastmr.errors import Message, Option, OutputError

NO_VALUE = "__HIVE_DEFAULT_PARTITION__"  # stands for a missing or empty one
LONGEST_NAME = 255  # bytes, on every usual file system

# What Hive escapes, bytes that are not UTF-8, and the start of a text that readers take for null.
_ESCAPED = rf"""[\0-\x1f"#%'*/:=?\\\x7f{{\[\]^\udc80-\udcff]|^(?={NO_VALUE}\Z|(?i:null)\Z)."""


class FolderLayout(NamedTuple):
    columns: tuple[str, ...] = ()  # each gives a level of folders
    parts: int = 1  # in each folder
    extension: str = ""

    def fixed_names(self) -> list[str]:
        """Of the files that are written even if no row goes to them."""
        return [] if self.columns else [self._part_name(number) for number in range(self.parts)]

    def path(self, keys: Sequence[bytes]) -> str:
        """The keys are the text of each column, and of the part's number if there are several."""
        folders = [_folder_name(*pair) for pair in zip(self.columns, keys)]
        return "/".join([*folders, self._part_name(int(keys[-1]) if self.parts > 1 else 0)])

    def _part_name(self, number: int) -> str:
        return f"part-r-{number:05}{self.extension}"


def _folder_name(column: str, value: bytes) -> str:
    """It has a `=` and no slash, so it is one step down whatever the value."""
    text = value.decode(errors="surrogateescape")
    name = f"{_escaped(column)}={_escaped(text) or NO_VALUE}"
    if len(name.encode()) > LONGEST_NAME:
        raise OutputError(
            Message(
                "the value {} of {} makes a name of over {} bytes: give {} a shorter column",
                f"{text[:40]!r}...",
                repr(column),
                LONGEST_NAME,
                Option("partition_by"),
            )
        )
    return name


def _escaped(text: str) -> str:
    return re.sub(_ESCAPED, lambda found: f"%{ord(found[0]) & 0xFF:02X}", text)

from collections.abc import Sequence
from enum import IntEnum
from typing import final

from fastmr.core._batch import Column, Step
from fastmr.core.types import Type
from fastmr.formats.csv._row_index import RowIndex
from fastmr.formats.csv.dialect import CsvOptions

class FieldPart(IntEnum):
    FIELD = 0
    WRITTEN_FIELD = 1
    RECORD = 2
    ENDING = 3

@final
class FieldReader(RowIndex):
    def __init__(
        self,
        types: Sequence[Type],
        options: CsvOptions,
        keeps_all: bool,
        is_ragged: bool,
        window: int,
        limit: int,
    ) -> None: ...
    @property
    def verbatim_rows(self) -> int: ...
    @property
    def header_rows(self) -> int: ...
    def select(
        self, parts: Sequence[tuple[int, int]], headers: Sequence[bytes], last_ending: bytes
    ) -> None: ...

@final
class RequireField(Step):
    def __init__(self, field: Column, problem: object, has_verbatim: bool) -> None: ...

from typing import final

from fastmr.core._batch import Column, Step
from fastmr.core.types import Type
from fastmr.formats.text._text_reader import TextReader

def position_of(source_number: int, offset: int) -> int: ...

@final
class TextPosition(Step):
    def __init__(self, reader: TextReader, records: Column) -> None: ...

@final
class RowPosition(Step):
    def __init__(self, type: Type = ...) -> None: ...
    def begin(self, source_number: int, first_row: int, first_ordinal: int) -> None: ...

from typing import final

from fastmr.core._batch import Column
from fastmr.core.types import Type
from fastmr.functions._pieces import Pieces
from fastmr.functions._string import TextStep

@final
class OneLine(TextStep):
    def __init__(self, texts: Column, type: Type, longest: int) -> None: ...

@final
class Cells(Pieces):
    def __init__(self, type: Type, separator: int, quote: int, skips_spaces: bool) -> None: ...

@final
class Unquote(TextStep):
    def __init__(self, cells: Column, type: Type, quote: int) -> None: ...

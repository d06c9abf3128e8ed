from collections.abc import Callable, Sequence
from typing import final

from fastmr.core._batch import Column, Elementwise
from fastmr.core.types import Type
from fastmr.functions._pieces import Pieces
from fastmr.functions._string import TextStep

@final
class Answers:
    def __init__(self, function: Callable[[str], int | str]) -> None: ...

@final
class AllCharacters(Elementwise):
    def __init__(
        self, inputs: Sequence[Column], type: Type, function: Callable[[str], int | str]
    ) -> None: ...

@final
class Runs(Pieces):
    def __init__(self, type: Type, function: Callable[[str], int], least: int) -> None: ...

@final
class MapCharacters(TextStep):
    def __init__(
        self, inputs: Sequence[Column], type: Type, function: Callable[[str], str]
    ) -> None: ...

class Rearrange(TextStep):
    def __init__(self, inputs: Sequence[Column], type: Type) -> None: ...

@final
class Reverse(Rearrange): ...

@final
class TitleAscii(Rearrange): ...

@final
class SortAscii(Rearrange): ...

@final
class CodePoint(Elementwise):
    def __init__(self, inputs: Sequence[Column], type: Type) -> None: ...

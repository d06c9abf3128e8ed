from enum import IntEnum
from typing import final

from fastmr.core._batch import Column
from fastmr.core.types import Type
from fastmr.functions._pieces import Pieces
from fastmr.functions._string import TextStep

class Shape(IntEnum):
    SCALAR = 1
    ARRAY = 2
    OBJECT = 4

@final
class OfShape(TextStep):
    def __init__(
        self,
        text: Column,
        is_unquoted: Column,
        type: Type,
        wanted: int,
        refused: int,
        problem: object,
    ) -> None: ...

@final
class JsonItems(Pieces): ...

@final
class JsonMember(TextStep):
    def __init__(self, objects: Column, type: Type, key: bytes) -> None: ...

@final
class JsonTexts(TextStep):
    def __init__(self, arrays: Column, type: Type, problem: object) -> None: ...

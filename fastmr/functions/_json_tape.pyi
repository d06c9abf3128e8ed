from collections.abc import Sequence
from enum import IntEnum
from typing import final

from fastmr.core._batch import Column, Step
from fastmr.core.types import Type

class JsonKind(IntEnum):
    OBJECT = 0
    ARRAY = 1
    STRING = 2
    INTEGER = 3
    FLOAT = 4
    TRUE = 5
    FALSE = 6
    NULL_ = 7
    ESCAPED = 8
    LITERAL = 9

@final
class LoadJson(Step):
    def __init__(self, texts: Column, types: Sequence[Type]) -> None: ...

@final
class RequireJson(Step):
    def __init__(self, texts: Column, values: Column, problem: object) -> None: ...

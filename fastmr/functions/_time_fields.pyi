from collections.abc import Sequence
from enum import IntEnum
from typing import Any, final

from fastmr.core._batch import Column, Elementwise
from fastmr.core.types import Type

class Slot(IntEnum):
    YEAR = 0
    MONTH = 1
    DAY = 2
    HOUR = 3
    MINUTE = 4
    SECOND = 5
    MICROSECOND = 6
    SHORT_YEAR = 7
    SHORT_HOUR = 8
    AFTERNOON = 9
    UNUSED = 10

class Token(IntEnum):
    DIGITS = 0
    FRACTION = 1
    WORD = 2
    SPACES = 3
    MAY_END = 4

@final
class TimeField(Elementwise):
    def __init__(self, inputs: Sequence[Column], type: Type, slot: Slot | None) -> None: ...

@final
class MakeTime(Elementwise):
    def __init__(self, inputs: Sequence[Column], type: Type) -> None: ...

@final
class ReadTime(Elementwise):
    def __init__(
        self,
        inputs: Sequence[Column],
        type: Type,
        parts: Sequence[tuple[Any, ...]],
        before_offset: int | None,
    ) -> None: ...

@final
class FromEpoch(Elementwise):
    def __init__(self, inputs: Sequence[Column], type: Type, seconds: int | None) -> None: ...

@final
class LocalOffset(Elementwise):
    def __init__(self, inputs: Sequence[Column], type: Type) -> None: ...

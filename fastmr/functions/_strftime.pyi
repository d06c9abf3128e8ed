from collections.abc import Sequence
from enum import IntEnum
from typing import final

from fastmr.core._batch import Column, Step
from fastmr.core.types import Type

class Field(IntEnum):
    NOTHING = 0
    CENTURY = 1
    SHORT_YEAR = 2
    MONTH = 3
    DAY = 4
    HOUR = 5
    MINUTE = 6
    SECOND = 7
    MILLISECOND = 8
    MICROSECOND = 9
    WEEKDAY = 10
    DAY_OF_YEAR = 11
    SUNDAY_WEEK = 12
    MONDAY_WEEK = 13
    ISO_CENTURY = 14
    ISO_SHORT_YEAR = 15
    ISO_WEEK = 16
    OFFSET = 17
    COMPACT_OFFSET = 18
    ZONE_NAME = 19

@final
class FormatTime(Step):
    def __init__(
        self, time: Column, type: Type, parts: Sequence[tuple[Field, Sequence[bytes]]]
    ) -> None: ...

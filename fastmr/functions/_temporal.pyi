import datetime
from collections.abc import Callable, Sequence
from typing import TypeAlias, final

from typing_extensions import disjoint_base

from fastmr.core._batch import Column, Elementwise, Step
from fastmr.core.types import Type
from fastmr.functions._arithmetic import Partial

_OffsetsOn: TypeAlias = Callable[[int], tuple[int, int, int]]

@final
class Truncate(Elementwise):
    def __init__(self, time: Column, type: Type, unit: str) -> None: ...

@final
class Floor(Partial):
    def __init__(
        self, inputs: Sequence[Column], type: Type, problem: object, step: int, origin: int
    ) -> None: ...

@final
class Shift(Partial):
    def __init__(
        self, inputs: Sequence[Column], type: Type, problem: object, delta: datetime.timedelta
    ) -> None: ...

@final
class Weekday(Elementwise):
    def __init__(self, time: Column, type: Type) -> None: ...

@final
class Elapsed(Elementwise):
    def __init__(self, left: Column, right: Column, type: Type) -> None: ...

@final
class InstantKey(Elementwise):
    def __init__(self, time: Column, type: Type) -> None: ...

def instant_key_of(time: datetime.date) -> int: ...

@final
class Offset(Step):
    def __init__(self, time: Column, type: Type) -> None: ...

@final
class AtOffset(Elementwise):
    def __init__(self, key: Column, offset: Column, type: Type) -> None: ...

@disjoint_base
class ZoneStep(Elementwise):
    def __init__(self, time: Column, type: Type, offsets_on: _OffsetsOn) -> None: ...

@final
class Localize(ZoneStep): ...

@final
class InZone(ZoneStep):
    def __init__(
        self, time: Column, type: Type, offsets_on: _OffsetsOn, problem: object
    ) -> None: ...

@final
class DropOffset(Elementwise):
    def __init__(self, time: Column, type: Type) -> None: ...

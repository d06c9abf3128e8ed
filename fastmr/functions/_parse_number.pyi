from collections.abc import Sequence
from typing import final

from typing_extensions import disjoint_base

from fastmr.core._batch import Column, Step
from fastmr.core.types import Type

def is_missing_marker(text: bytes) -> bool: ...

@disjoint_base
class Converter(Step):
    missing: int
    def __init__(self, text: Column, type: Type, problem: object) -> None: ...
    def accepts(self, text: bytes) -> bool: ...

@disjoint_base
class NumberParser(Converter):
    def __init__(
        self, text: Column, type: Type, problem: object, decimal: str, thousands: str | None
    ) -> None: ...

@final
class ToInteger(NumberParser): ...

@final
class ToNumber(NumberParser):
    def __init__(
        self,
        text: Column,
        type: Type,
        problem: object,
        decimal: str,
        thousands: str | None,
        units: Sequence[bytes],
    ) -> None: ...

@final
class PythonNumber(NumberParser):
    def __init__(self, text: Column, type: Type) -> None: ...

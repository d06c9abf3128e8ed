from collections.abc import Sequence
from typing import final

from fastmr.core._batch import Column, Step
from fastmr.core.types import Type

@final
class RowHeader(Step):
    def __init__(self, columns: Sequence[Column], type: Type) -> None: ...

@final
class FirstValues:
    def __init__(self, room: int, seed: int) -> None: ...
    @property
    def count(self) -> int | None: ...
    def keep(self, rows: memoryview) -> int: ...

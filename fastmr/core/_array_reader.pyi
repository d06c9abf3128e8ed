from collections.abc import Sequence
from typing import final

from typing_extensions import disjoint_base

from fastmr.core._batch import Reader
from fastmr.core.array_data import ArrayData
from fastmr.core.types import Type

@final
class Cursor:
    def point_at(self, data: ArrayData) -> None: ...

@disjoint_base
class ArrayReader(Reader):
    def __init__(self, output_types: Sequence[Type]) -> None: ...
    def load(self, arrays: Sequence[ArrayData], count: int) -> None: ...
    def push_some(self) -> bool: ...
    def push_all(self) -> None: ...

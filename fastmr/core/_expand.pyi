from collections.abc import Sequence
from typing import final

from typing_extensions import disjoint_base

from fastmr.core._batch import Column, Reader, Step
from fastmr.core.types import Type

BATCH_ROWS: int

@disjoint_base
class Expand(Reader):
    most_rows: int
    def __init__(self, inputs: Sequence[Column], output_types: Sequence[Type]) -> None: ...
    @property
    def parents_used(self) -> int: ...
    def gather(self, column: Column) -> Gather: ...

@final
class Rebatch(Expand):
    def __init__(self, type: Type, rows: int) -> None: ...

@final
class MarkUsed(Step):
    def __init__(self, parents: Column, expansion: Expand) -> None: ...

@final
class Gather(Step):
    def __init__(self, indexes: Column, column: Column) -> None: ...

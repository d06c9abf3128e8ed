from typing import final

from fastmr.core._batch import Column, Reader, Step
from fastmr.core.types import Type

@final
class MakeRuns(Reader):
    def __init__(
        self, key: Column, label: Column, value: Column, type: Type, budget: int, seed: int
    ) -> None: ...
    def flush(self) -> None: ...

@final
class FirstRuns(Step):
    def __init__(self, key: Column, run: Column) -> None: ...

@final
class RunReader(Reader):
    def __init__(self, source: FirstRuns, type: Type) -> None: ...
    def push_some(self) -> list[int] | None: ...

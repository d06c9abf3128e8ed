from collections.abc import Callable, Sequence
from typing import final

from fastmr.core._batch import Column, Step

@final
class PruneByKey(Step):
    def __init__(self, key: Column, k: int) -> None: ...

@final
class Limit(Step):
    rows: int
    def __init__(self, limit: int | None) -> None: ...

@final
class Meter(Step):
    size: int
    def __init__(
        self, columns: Sequence[Column], room: int, on_full: Callable[[], None]
    ) -> None: ...

from collections.abc import Callable, Sequence
from typing import final

from fastmr.core._batch import Column, Reader
from fastmr.core.types import Type
from fastmr.functions.join import JoinKind

@final
class MergeJoin(Reader):
    def __init__(
        self,
        columns: Sequence[Column],
        type: Type,
        kind: JoinKind,
        probe_width: int,
        room: int,
        spill: Callable[[bytes], tuple[int, int]],
    ) -> None: ...
    @property
    def has_repeats(self) -> bool: ...
    def flush(self) -> None: ...

from collections.abc import Sequence
from typing import final

from fastmr._aggregate import Aggregator
from fastmr._pipeline import Column, Reader, Step
from fastmr._seen import Seen
from fastmr._shuffle import Shuffler
from fastmr._topk import Best
from fastmr.spec.types import Type

@final
class Group(Step):
    def __init__(
        self,
        key: Column,
        states: Column | None,
        aggregators: Sequence[Aggregator],
        fed: Sequence[Aggregator],
        overflow: Shuffler,
        budget: int,
        seed: int,
        seen: Seen | None = None,
    ) -> None: ...
    @property
    def has_overflowed(self) -> bool: ...
    def flush(self) -> None: ...

@final
class GroupReader(Reader):
    def __init__(
        self,
        group: Group,
        types: Sequence[Type],
        is_wanted: Sequence[bool],
        top: Best | None,
        is_top_alone: bool,
    ) -> None: ...
    def push_all(self, ensures_group: bool = False) -> int: ...

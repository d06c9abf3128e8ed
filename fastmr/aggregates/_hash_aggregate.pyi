from collections.abc import Sequence
from typing import final

from fastmr._shuffle import Shuffler
from fastmr.aggregates._base import Aggregator
from fastmr.aggregates._seen_keys import SeenKeys
from fastmr.core._batch import Column, Reader, Step
from fastmr.core.types import Type

@final
class HashAggregate(Step):
    has_one_key: bool
    def __init__(
        self,
        key: Column,
        states: Column | None,
        aggregators: Sequence[Aggregator],
        updated: Sequence[Aggregator],
        overflow: Shuffler,
        budget: int,
        seed: int,
        seen: SeenKeys | None = None,
    ) -> None: ...
    @property
    def has_overflowed(self) -> bool: ...
    @property
    def has_large_group(self) -> bool: ...
    def flush(self) -> None: ...

@final
class GroupReader(Reader):
    def __init__(
        self, source: HashAggregate, types: Sequence[Type], is_wanted: Sequence[bool]
    ) -> None: ...
    def push_all(self, ensures_group: bool = False) -> int: ...
    def push_large_group(self) -> None: ...

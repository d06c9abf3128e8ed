from typing import Any, Self, final

from fastmr.core._batch import Column, Step
from fastmr.core._expand import Expand
from fastmr.core.types import Type

MOST_ROWS: int

def table_size(rows: int, size: int, runs: int) -> int: ...

@final
class JoinTable:
    def __new__(cls, rows: int, size: int, runs: int, seed: int) -> Self: ...
    def __setstate__(self, state: tuple[Any, ...]) -> None: ...
    @property
    def has_repeats(self) -> bool: ...
    @property
    def longest(self) -> int: ...

@final
class FillTable(Step):
    def __init__(self, key: Column, value: Column, table: JoinTable) -> None: ...
    def begin(self, size: int) -> None: ...

@final
class Probe(Step):
    def __init__(self, key: Column, type: Type, table: JoinTable) -> None: ...

@final
class ExpandMatches(Expand):
    def __init__(self, first: Column, types: list[Type], keeps_unmatched: bool) -> None: ...

@final
class HashBucket(Step):
    def __init__(self, key: Column, type: Type, buckets: int, seed: int) -> None: ...

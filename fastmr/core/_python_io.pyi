from collections.abc import Callable, Iterator, Sequence
from typing import Any, final

from fastmr.core._batch import Column, Step
from fastmr.core.types import Type

@final
class MapObjects(Step):
    def __init__(
        self, values: Column, type: Type, result_type: Type, function: Callable[[Any], object]
    ) -> None: ...

@final
class ToPython(Step):
    def __init__(
        self,
        columns: Sequence[Column],
        types: Sequence[Type],
        take: Callable[..., tuple[int, object] | None],
    ) -> None: ...

@final
class Groups:
    def __init__(self, batches: Iterator[tuple[Iterator[Any], list[int], list[Any]]]) -> None: ...
    def __iter__(self) -> Groups: ...
    def __next__(self) -> tuple[Any, GroupValues]: ...

@final
class GroupValues:
    def __iter__(self) -> GroupValues: ...
    def __next__(self) -> Any: ...

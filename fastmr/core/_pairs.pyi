from collections.abc import Iterator, Sequence
from typing import Any, final

from typing_extensions import disjoint_base

from fastmr.core._batch import Column, Reader
from fastmr.core.types import Type

@final
class Shape:
    def __init__(
        self, column: Column | None, parts: Sequence[Shape] | None, is_pickle: bool = False
    ) -> None: ...

@disjoint_base
class Half: ...

@final
class Encoded(Half): ...

@final
class Typed(Half): ...

@final
class PairReader(Reader):
    def __init__(
        self,
        key_types: Sequence[Type],
        value_types: Sequence[Type],
        groups: bool = False,
        compares: bool = False,
        needs_numbers: bool = False,
        spreads: bool = False,
    ) -> None: ...
    def fill(self, pairs: Iterator[Any]) -> bool: ...
    def flush(self) -> None: ...
    def classes(self) -> tuple[set[tuple[int, int, int]], set[tuple[int, int, int]]]: ...

from collections.abc import Sequence
from typing import final

from typing_extensions import disjoint_base

from fastmr.core._batch import Column, Step
from fastmr.core._expand import Expand
from fastmr.core._pairs import PairReader, Shape
from fastmr.core.types import Type

@final
class Yield:
    def __init__(self, condition: Column | None, key: Shape, value: Shape) -> None: ...

@final
class Emitter:
    in_python: int
    unread: int
    def __init__(
        self,
        pairs: PairReader,
        certain: Column | None,
        before: Sequence[Yield],
        after: Sequence[Yield],
        record: Sequence[Column],
        types: Sequence[Type],
        fallback: object,
        limit: int | None,
    ) -> None: ...

@disjoint_base
class Emitting(Step): ...

@final
class Emit(Emitting):
    def __init__(self, inputs: Sequence[Column], emitter: Emitter, loop: Expand | None) -> None: ...

@final
class EmitLoop(Emitting):
    def __init__(
        self,
        inputs: Sequence[Column],
        emitter: Emitter,
        certain: Column | None,
        yields: Sequence[Yield],
    ) -> None: ...

@final
class Certain(Step):
    def __init__(self, checks: Sequence[Column], type: Type) -> None: ...

from collections.abc import Sequence
from typing import final

from typing_extensions import disjoint_base

from fastmr.core._batch import Column, Elementwise
from fastmr.core.types import Type

@disjoint_base
class Partial(Elementwise):
    def __init__(self, inputs: Sequence[Column], type: Type, problem: object) -> None: ...

@final
class Cast(Partial): ...

@final
class Arithmetic(Partial):
    def __init__(
        self, inputs: Sequence[Column], type: Type, problem: object, operator: str
    ) -> None: ...

@final
class FloorDivision(Partial):
    def __init__(
        self,
        inputs: Sequence[Column],
        type: Type,
        problem: object,
        gives_remainder: bool,
        constant: int,
    ) -> None: ...

@final
class Power(Partial): ...

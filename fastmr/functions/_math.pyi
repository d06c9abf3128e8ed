from collections.abc import Sequence
from typing import final

from fastmr.core._batch import Column
from fastmr.core.types import Type
from fastmr.functions._arithmetic import Partial

@final
class ChangeSign(Partial):
    def __init__(
        self, inputs: Sequence[Column], type: Type, problem: object, negates: bool
    ) -> None: ...

@final
class RealFunction(Partial):
    def __init__(
        self, inputs: Sequence[Column], type: Type, problem: object, name: str
    ) -> None: ...

@final
class RoundToInteger(Partial): ...

@final
class RoundInteger(Partial):
    def __init__(
        self, inputs: Sequence[Column], type: Type, problem: object, digits: int
    ) -> None: ...

@final
class RoundNumber(Partial):
    def __init__(
        self, inputs: Sequence[Column], type: Type, problem: object, digits: int
    ) -> None: ...

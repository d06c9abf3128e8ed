from typing import final

from fastmr.core._batch import Column, Elementwise, Step
from fastmr.core.types import Type

@final
class Compare(Elementwise):
    def __init__(self, left: Column, right: Column, type: Type, operator: str) -> None: ...

@final
class Not(Elementwise):
    def __init__(self, condition: Column, type: Type) -> None: ...

@final
class Logic(Step):
    def __init__(self, left: Column, right: Column, type: Type, operator: str) -> None: ...

@final
class IsMissing(Step):
    def __init__(self, values: Column, type: Type) -> None: ...

@final
class IsNot(Step):
    def __init__(self, condition: Column, type: Type, value: bool) -> None: ...

@final
class Coalesce(Step):
    def __init__(self, first: Column, second: Column, type: Type) -> None: ...

@final
class Choose(Step):
    def __init__(self, condition: Column, then: Column, otherwise: Column, type: Type) -> None: ...

@final
class Refuse(Step):
    def __init__(
        self, text: Column, condition: Column, problem: object, initials: bytes | None = None
    ) -> None: ...

@final
class Expect(Step):
    def __init__(self, integers: Column, expected: int) -> None: ...

from collections.abc import Callable, Sequence
from typing import final

from typing_extensions import disjoint_base

from fastmr.core._batch import Column, Step
from fastmr.core.types import Type
from fastmr.functions._pieces import Pieces

@disjoint_base
class TapeStep(Step):
    def __init__(self, inputs: Sequence[Column], type: Type) -> None: ...

@final
class KindOf(TapeStep): ...

@final
class TextOf(TapeStep): ...

@final
class NumberOf(Step):
    def __init__(
        self, values: Column, kinds: Column, type: Type, make_parser: Callable[[Column, Type], Step]
    ) -> None: ...

@final
class LookUp(TapeStep): ...

@final
class ValueOfKey(TapeStep): ...

@final
class Distinct(TapeStep): ...

@final
class Children(Pieces): ...

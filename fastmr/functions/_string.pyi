from collections.abc import Sequence
from typing import final

from typing_extensions import disjoint_base

from fastmr.core._batch import Column, Elementwise, Step
from fastmr.core.types import Type

@final
class CheckUtf8(Step):
    def __init__(self, text: Column, problem: object) -> None: ...

@disjoint_base
class TextStep(Step):
    def __init__(self, inputs: Sequence[Column], type: Type) -> None: ...

@final
class Slice(Elementwise):
    def __init__(self, inputs: Sequence[Column], type: Type) -> None: ...

@final
class Strip(TextStep):
    def __init__(
        self, inputs: Sequence[Column], type: Type, at_start: bool, at_end: bool, is_bytewise: bool
    ) -> None: ...

@final
class Concatenate(TextStep):
    def __init__(self, inputs: Sequence[Column], type: Type, problem: object) -> None: ...

@final
class Replace(TextStep):
    def __init__(
        self, inputs: Sequence[Column], type: Type, most: int | None, problem: object
    ) -> None: ...

@final
class ChangeCase(TextStep):
    def __init__(self, text: Column, type: Type, is_upper: bool) -> None: ...

from collections.abc import Sequence
from typing import final

from fastmr.core._batch import Column, Elementwise
from fastmr.core.types import Type

@final
class Find(Elementwise):
    def __init__(self, inputs: Sequence[Column], type: Type, is_bytes: bool) -> None: ...

@final
class HasAffix(Elementwise):
    def __init__(self, inputs: Sequence[Column], type: Type, at_end: bool) -> None: ...

@final
class IsAll(Elementwise):
    def __init__(self, text: Column, type: Type, wants_letters: bool, is_bytes: bool) -> None: ...

from collections.abc import Sequence
from typing import final

from fastmr.core._batch import Column, Step
from fastmr.core.types import Type
from fastmr.functions._parse_number import Converter

@final
class ByValue(Step):
    def __init__(
        self,
        text: Column,
        types: Sequence[Type],
        number: Converter,
        integer: Converter,
        time: Converter,
    ) -> None: ...

@final
class RequireEqual(Step):
    def __init__(self, left: Column, right: Column, problem: object) -> None: ...

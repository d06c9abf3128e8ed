from typing import final

from fastmr._convert import Converter
from fastmr._pipeline import Column, Step
from fastmr.spec.types import Type

@final
class ToTime(Converter):
    def __init__(self, text: Column, type: Type, problem: object, format: str | None) -> None: ...

@final
class Truncate(Step):
    def __init__(self, time: Column, type: Type, unit: str) -> None: ...

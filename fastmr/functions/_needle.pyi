from typing import final

from fastmr.core._batch import Column, Step
from fastmr.core.types import Type

@final
class Needle:
    def __init__(self, text: bytes) -> None: ...

@final
class Contains(Step):
    def __init__(self, text: Column, type: Type, needle: bytes) -> None: ...

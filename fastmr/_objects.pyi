from typing import final

from fastmr._pipeline import Column, Step
from fastmr.spec.types import Type

@final
class Unpack(Step):
    def __init__(self, objects: Column, type: Type, position: int | None) -> None: ...

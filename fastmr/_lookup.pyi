from typing import Self, final

from fastmr._columns import Array
from fastmr._pipeline import Column, Step
from fastmr.spec.types import Type

@final
class Index:
    def __new__(cls, keys: Array, seed: int) -> Self: ...

@final
class Lookup(Step):
    def __init__(self, key: Column, type: Type, index: Index, values: Array | None) -> None: ...

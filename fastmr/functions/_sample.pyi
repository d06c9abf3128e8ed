from typing import final

from fastmr.core._batch import Column, Elementwise
from fastmr.core.types import Type

@final
class Sample(Elementwise):
    def __init__(self, positions: Column, type: Type, fraction: float, seed: int) -> None: ...

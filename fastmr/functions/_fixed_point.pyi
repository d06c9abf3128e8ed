from collections.abc import Sequence
from typing import final

from fastmr.core._batch import Column
from fastmr.core.types import Type
from fastmr.functions._string import TextStep

@final
class FixedPoint(TextStep):
    def __init__(
        self, inputs: Sequence[Column], type: Type, decimals: int, separator: str
    ) -> None: ...

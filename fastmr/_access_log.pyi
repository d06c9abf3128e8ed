from collections.abc import Sequence
from typing import final

from fastmr._pipeline import Column, Step
from fastmr.spec.types import Type

@final
class SplitLogLine(Step):
    def __init__(self, line: Column, fields: Sequence[int], types: Sequence[Type]) -> None: ...

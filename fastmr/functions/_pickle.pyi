from typing import final

from fastmr.core._batch import Column, Step
from fastmr.core.types import Type

@final
class Pickle(Step):
    def __init__(self, values: Column, type: Type) -> None: ...

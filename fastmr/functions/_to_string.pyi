from typing import final

from fastmr.core._batch import Column, Step
from fastmr.core.types import Type

@final
class ToText(Step):
    def __init__(self, values: Column, value_type: Type, type: Type, as_json: bool) -> None: ...

from typing import final

from fastmr._pipeline import Column
from fastmr._text import TextStep
from fastmr.spec.types import Type

@final
class QuoteScalars(TextStep):
    def __init__(self, text: Column, type: Type) -> None: ...

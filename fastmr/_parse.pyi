from typing import final

from fastmr._scan import TextReader
from fastmr.spec.types import Type

@final
class LineReader(TextReader):
    def __init__(self, type: Type, skips_blank: bool, window: int, limit: int) -> None: ...

@final
class WordReader(TextReader):
    def __init__(self, type: Type, delimiters: str, window: int, limit: int) -> None: ...

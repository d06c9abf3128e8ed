from typing import final

from fastmr.functions.patterns.pattern import Pattern

@final
class Matcher:
    def __init__(self, pattern: Pattern) -> None: ...

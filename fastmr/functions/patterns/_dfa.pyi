from enum import IntEnum
from typing import final

class Op(IntEnum):
    MATCH = 0
    CHARACTER = 1
    SPLIT = 2
    SAVE = 3
    ASSERT = 4

class Context(IntEnum):
    EDGE = 0
    NEWLINE = 1
    WORD = 2
    OTHER = 3

@final
class Dfa:
    def __init__(self, pattern: object) -> None: ...

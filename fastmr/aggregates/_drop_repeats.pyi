from typing import final

from fastmr.aggregates._seen_keys import SeenKeys
from fastmr.core._batch import Column, Step

@final
class DropRepeats(Step):
    def __init__(self, keys: Column, seen: SeenKeys, room: int, seed: int) -> None: ...

from typing import final

from fastmr._aggregate import Aggregator
from fastmr._pipeline import Column, Step
from fastmr._rows import Encode

@final
class Best(Aggregator):
    def __init__(self, rank: Encode, identity: Encode, payload: Encode, k: int | None) -> None: ...

@final
class Limit(Step):
    def __init__(self, key: Column, k: int) -> None: ...

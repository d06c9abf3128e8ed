from collections.abc import Sequence
from typing import final

from fastmr.core._batch import Column, Step

@final
class Attempt(Step):
    def __init__(self, steps: Sequence[Step], results: Sequence[Column]) -> None: ...

@final
class RejectFailed(Step):
    def __init__(self, parents: Column, attempt: Attempt) -> None: ...

from typing import final

from fastmr.core._batch import Column, Elementwise
from fastmr.core.types import Type
from fastmr.functions._string import TextStep

@final
class ParseJson(TextStep):
    def __init__(self, written: Column, type: Type, problem: object) -> None: ...

@final
class IsUnquoted(Elementwise):
    def __init__(self, values: Column, type: Type, is_tagged: bool) -> None: ...

@final
class Tag(TextStep):
    def __init__(self, text: Column, is_unquoted: Column, type: Type) -> None: ...

@final
class Untag(TextStep):
    def __init__(self, tagged: Column, type: Type) -> None: ...

@final
class ToJson(TextStep):
    def __init__(self, text: Column, is_unquoted: Column, type: Type) -> None: ...

@final
class UntagItems(TextStep):
    def __init__(self, lists: Column, type: Type, as_json: bool) -> None: ...

"""How text output shows Python values that have no one native type."""

from __future__ import annotations


def object_text(value: object, as_json: bool) -> bytes | None:
    """A Python value in text output: a collection as JSON, and anything else as `str` has it."""
    import json

    if value is None or (isinstance(value, bytes) and not as_json):
        return value
    if as_json or isinstance(value, bool | list | tuple | dict | set | frozenset):
        return json.dumps(_jsonable(value), ensure_ascii=False, separators=(",", ":")).encode()
    return (repr(value).removesuffix(".0") if type(value) is float else str(value)).encode()


def _jsonable(value: object) -> object:
    if isinstance(value, set | frozenset):  # whose own order depends on the hash seed
        return sorted(map(_jsonable, value), key=repr)
    if isinstance(value, list | tuple):
        return list(map(_jsonable, value))
    if isinstance(value, dict):
        return {str(key): _jsonable(item) for key, item in value.items()}
    return value if isinstance(value, str | int | float | None) else str(value)

"""Calls and attributes: which objects are known to be pure, and what stands for them."""

from __future__ import annotations

import inspect
import sys
from abc import ABC, abstractmethod
from collections.abc import Callable
from functools import partial
from types import BuiltinFunctionType, FunctionType, GeneratorType, MethodType, ModuleType
from typing import Any

from fastmr.translate.operations import RULES, apply, for_each_case, is_immutable
from fastmr.translate.trace import Trace
from fastmr.translate.values import Const, Unsupported, Value, refuse

# The value of an attribute that is no method, by its class and name.
ATTRIBUTES: dict[tuple[type, str], Callable[[Trace, Any], Value]] = {}


class Function(Value, ABC):
    """Something that is called, and is no constant."""

    type = FunctionType

    @abstractmethod
    def call(self, trace: Trace, /, *args: Value, **named: Value) -> Value: ...


class Method(Function):
    def __init__(self, function: Value, receiver: Value) -> None:
        self._function, self._receiver = function, receiver

    def call(self, trace: Trace, /, *args: Value, **named: Value) -> Value:
        return call(trace, self._function, self._receiver, *args, **named)


def call(trace: Trace, callee: Value, /, *args: Value, **named: Value) -> Value:
    def on(function: Value) -> Value:
        if isinstance(function, Function):
            return function.call(trace, *args, **named)
        if not isinstance(function, Const):
            refuse("a call of", function)
        return _call_object(trace, function.value, *args, **named)

    return for_each_case(trace, [callee], on, is_pure=False)


def _call_object(trace: Trace, function: Any, /, *args: Value, **named: Value) -> Value:
    if _is_pure(function):
        return apply(trace, function, *args, **named)
    module = getattr(function, "__module__", None) or ""
    if type(function) is FunctionType and module.partition(".")[0] not in sys.stdlib_module_names:
        return trace.inline(function).call(trace, *args, **named)  # type: ignore[no-any-return]
    if type(function) is MethodType:
        return _call_object(trace, function.__func__, Const(function.__self__), *args, **named)
    if type(function) is partial:
        keywords = {name: Const(value) for name, value in function.keywords.items()} | named
        return _call_object(trace, function.func, *map(Const, function.args), *args, **keywords)
    owner = (
        getattr(function, "__self__", None) if isinstance(function, BuiltinFunctionType) else None
    )
    if owner is not None and _is_pure(method := getattr(type(owner), function.__name__, print)):
        return apply(trace, method, Const(owner), *args, **named)
    name = getattr(function, "__qualname__", type(function).__name__)
    raise Unsupported(
        f"{module or 'builtins'}.{name}() is not translated".removeprefix("builtins.")
    )


def _is_pure(function: Any) -> bool:
    """Every method of an immutable class is."""
    is_known = type(function).__hash__ is not None and function in RULES
    is_descriptor = type(function) is type(str.split)
    return is_known or (is_descriptor and is_immutable(function.__objclass__))


def attribute(trace: Trace, owner: Value, name: str) -> Value:
    return for_each_case(trace, [owner], lambda value: _attribute(trace, value, name))


def _attribute(trace: Trace, owner: Value, name: str) -> Value:
    if owner.type is object or name.startswith("__"):
        refuse(f".{name} of", owner)
    if isinstance(owner, Const) and owner.type.__module__ not in ("builtins", "re", "datetime"):
        return _users_attribute(owner.value, name)
    if isinstance(owner, Const) and owner.type in (ModuleType, type):
        return _users_attribute(owner.value, name)
    if (owner.type, name) in ATTRIBUTES and not isinstance(owner, Const):
        return ATTRIBUTES[owner.type, name](trace, owner)
    if owner.type in (FunctionType, GeneratorType):
        refuse(f".{name} of", owner)
    if not hasattr(owner.type, name):
        trace.throw(AttributeError)
    member = getattr(owner.type, name)
    if _is_pure(member):
        return Method(Const(member), owner)
    if isinstance(owner, Const) and is_immutable(owner.type):
        return Const(getattr(owner.value, name))
    refuse(f".{name} of", owner)


def _users_attribute(owner: Any, name: str) -> Value:
    """It is read without running any of their code, as a property would."""
    found = inspect.getattr_static(owner, name, _users_attribute)
    lookups: tuple[object, ...] = (
        object.__getattribute__,
        type.__getattribute__,
        ModuleType.__getattribute__,
    )
    is_computed = hasattr(type(found), "__get__") and type(found) not in _METHODS
    if found is _users_attribute or is_computed or type(owner).__getattribute__ not in lookups:
        raise Unsupported(f".{name} of {type(owner).__name__} is not translated")
    return Const(getattr(owner, name))


_METHODS = (
    FunctionType,
    staticmethod,
    classmethod,
    type(str.split),
    type(vars(dict)["fromkeys"]),
)

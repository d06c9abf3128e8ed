"""Reads nginx's and Apache's format strings: their literals, and the fields between those."""

import re
from collections.abc import Iterator, Mapping, Sequence
from typing import NamedTuple

from fastmr.errors import bad_option
from fastmr.expr.names import free_name
from fastmr.formats._log_format import Piece, Shape

# The variables that give each of the usual fields, the best first. Apache's are in lower case
# between their braces. The time is found by `_time_format`.
_USUAL = {
    "host": ("$remote_addr", "%h", "%a", "%{c}a", "%{c}h"),
    "user": ("$remote_user", "%u", "%>u", "%<u"),
    "time": (),
    "method": ("$request", "%r", "$request_method", "%m"),
    "path": ("$request", "%r", "$request_uri", "$uri$is_args$args", "%U%q", "$uri", "%U"),
    "status": ("$status", "%>s", "%s", "%<s"),
    "size": ("$body_bytes_sent", "%b", "%B", "$bytes_sent", "%O"),
    "referer": ("$http_referer", "%{referer}i"),
    "agent": ("$http_user_agent", "%{user-agent}i"),
}
_REQUESTS = ("$request", "%r")
_LOCAL_TIMES = ("$time_local", "%t")
_EPOCHS = {"sec": "epoch", "msec": "epoch_ms", "usec": "epoch_us"}
_SHORTHANDS = {"%T": "%H:%M:%S", "%F": "%Y-%m-%d", "%R": "%H:%M", "%D": "%m/%d/%y"}

_NGINX_VARIABLE = r"\$(?:\{\w+\}|\w+)"
_APACHE_VARIABLE = r"%[<>!\d,]*(?:\{[^}]*\})?[<>]?(?:\^t[io]|[A-Za-z])"
_APACHE_TIME = r"%\{(?:begin:|end:)?([^}]*)\}t"
_TIME_PIECE = r"%\{(?:begin:|end:)?(?:[^}]*%[^}]*|[mu]sec_frac)\}t"
_STRING = r""" '(?:[^'\\]|\\.)*' | "(?:[^"\\]|\\.)*" """
_LISTS = r"\$upstream_(?!http_|cookie_|cache_)\w+|.*x.forwarded.for(\}i)?"
_ADDRESSES = r"\$\w*_(addr|ip)|%(\{c\})?[ahA]|%\{.*-ip\}i"
_TEXTS = r"\$(\w*http_\w+|\w*cookie_\w+|uri|request_body|ssl_client_\w_dn)|%\{.*\}[ioenC]|%[Uf]"


class Variable(NamedTuple):
    written: str  # as the format has it, such as `$status` or `%>s`
    literal: str  # that follows it

    @property
    def key(self) -> str:
        """One spelling for all that give the same value."""
        if self.written[0] == "$":
            return re.sub("[{}]", "", self.written).lower()
        unconditional = re.sub(r"^%([<>]?)[!\d,]+", r"%\1", self.written)
        return re.sub(r"\{.*?\}", lambda argument: argument[0].lower(), unconditional)

    @property
    def name(self) -> str:
        """nginx's without its `$`. Apache's is a header's or cookie's name, or else its letter."""
        if named := re.fullmatch(r"%[<>!\d,]*\{([^}]+)\}(?:[ioenCx]|\^t[io])", self.written):
            return named[1]
        return "_".join(re.findall(r"\w+", re.sub(r"^%[<>!\d,]*", "", self.written)))


class Field(NamedTuple):
    variable: int
    piece: Piece = Piece.WHOLE


class LogLayout(NamedTuple):
    prefix: bytes
    variables: Sequence[tuple[Shape, int, bytes]]  # as `SplitByLiterals` takes them
    fields: Mapping[str, Field]  # a record's columns
    aliases: Mapping[str, Field]  # each variable, by the server's names for it
    time_format: str | None


def parse_log_format(text: object) -> LogLayout:
    """Of a format string, or of the whole directive that holds it."""
    if not isinstance(text, str):
        raise _refusal(text)
    prefix, variables = _variables(_unquoted(text))
    if not variables or re.search(r"[\r\n]", prefix + "".join(v.literal for v in variables)):
        raise _refusal(text)
    has_escapes = not re.search(r"\bescape=none\s", text)
    fields = dict(_usual_fields(variables))
    time_format = _time_format(variables[fields["time"].variable]) if "time" in fields else None
    used = {variables[field.variable].key for field in fields.values()}
    aliases: dict[str, Field] = {}
    for number, variable in enumerate(variables):
        aliases |= dict.fromkeys([variable.name, variable.written], Field(number))
        if variable.key not in used:
            name = variable.name + "_" * (variable.name.lower() in _USUAL)
            fields[free_name(name, fields)] = Field(number)
    return LogLayout(
        prefix.encode(),
        list(_for_splitting(prefix, variables, has_escapes)),
        fields,
        {name: field for name, field in aliases.items() if name.lower() not in _USUAL},
        time_format or None,
    )


def _refusal(text: object) -> Exception:
    return bad_option("log_format", "nginx's or Apache's format string for one line", text)


def _unquoted(text: str) -> str:
    """Without the directive, the quotes and the escapes of a configuration file."""
    text = re.sub(r"\\\r?\n", "", text).strip(" \r\n")
    start = re.match(r"(?i)\s*(log_format\s+\S+\s+(escape=\w+\s+)?|LogFormat\s+)?", text)
    assert start
    body = text[start.end() :]
    strings = re.fullmatch(rf"(?xs) ((?:(?:{_STRING})\s*)+) (?:[\w-]+|;)? \s*", body)
    pieces = re.findall(f"(?xs){_STRING}", strings[1]) if strings else []
    # A bare format may be all in double quotes too, but has one value in each pair.
    if pieces and (start[1] or body[0] == "'" or len(re.findall("[$%]", pieces[0])) > 1):
        body = "".join(piece[1:-1] for piece in pieces)
    elif start[1]:
        raise _refusal(text)
    escapes = {"t": "\t", "n": "\n", "r": "\r"}
    return re.sub(r"""\\([tnr"'\\])""", lambda found: escapes.get(found[1], found[1]), body)


def _variables(text: str) -> tuple[str, list[Variable]]:
    """The first literal, and the rest. Variables with no literal between them count as one."""
    if re.search(r"\$\{?[A-Za-z_]", text):
        pattern, percent = f"((?:{_NGINX_VARIABLE})+)", "%%"
    else:
        time = rf"{_TIME_PIECE}(?:[ .,:T-]?{_TIME_PIECE})+"
        pattern, percent = f"({time}|(?:{_APACHE_VARIABLE})+)", "%"
        text = re.sub(r"%%|%t", lambda found: "[%t]" if found[0] == "%t" else "\0", text)
    prefix, *rest = (part.replace("\0", percent) for part in re.split(pattern, text))
    return prefix, [Variable(*pair) for pair in zip(rest[::2], rest[1::2])]


def _usual_fields(variables: Sequence[Variable]) -> Iterator[tuple[str, Field]]:
    keys = [variable.key for variable in variables]
    times = [variable.key for variable in variables if _time_format(variable) is not None]
    for name, candidates in {**_USUAL, "time": times}.items():
        if key := next((key for key in candidates if key in keys), None):
            piece = Piece[name.upper()] if key in _REQUESTS else Piece.WHOLE
            yield name, Field(keys.index(key), piece)


def _time_format(variable: Variable) -> str | None:
    """None unless it gives a date and time, and empty if those need no format."""
    if variable.key in (*_LOCAL_TIMES, "$time_iso8601"):
        return ""
    if variable.key == "$msec":
        return "epoch"
    format = _strftime(variable)
    return _EPOCHS.get(format, format if re.search("%[Yys]", format) else None)


def _strftime(variable: Variable) -> str:
    """What Apache's `%{...}t` holds, with all its pieces joined."""
    if not re.match(_APACHE_TIME, variable.written):
        return ""
    format = re.sub("[mu]sec_frac", "%f", re.sub(_APACHE_TIME, r"\1", variable.written))
    return re.sub("%.", lambda code: _SHORTHANDS.get(code[0], code[0]), format)


def _for_splitting(
    prefix: str, variables: Sequence[Variable], has_escapes: bool
) -> Iterator[tuple[Shape, int, bytes]]:
    before = [prefix, *(variable.literal for variable in variables)]
    shapes = [_shape(v, literal, has_escapes) for v, literal in zip(variables, before)]
    for number, (variable, shape) in enumerate(zip(variables, shapes)):
        # Only the last bare text can take more words, so a request before it has just its three.
        is_fixed = variable.key in _REQUESTS and Shape.TEXT in shapes[number + 1 :]
        blanks = 2 if is_fixed and variable.literal[:1] == " " else _blanks(variable)
        yield shape, blanks, variable.literal.encode()


def _blanks(variable: Variable) -> int:
    """How many a value is sure to hold, where one of them could be taken for its end."""
    if variable.literal[:1] not in (" ", ""):
        return 0
    return 1 if variable.key in _LOCAL_TIMES else _strftime(variable).count(" ")


def _shape(variable: Variable, before: str, has_escapes: bool) -> Shape:
    key, after = variable.key, variable.literal[:1]
    if after == '"':
        return Shape.QUOTED if has_escapes else Shape.TEXT
    if key in (*_USUAL["status"], *_USUAL["size"], "%D", "%T", "$request_time"):
        return Shape.COUNT
    if key in _USUAL["user"]:
        return Shape.USER
    if set(variable.literal) == {":"} and re.fullmatch(_ADDRESSES, key):
        return Shape.ADDRESS
    if key in _USUAL["host"]:
        return Shape.WORD
    if after not in (" ", "") or (not after and before.endswith(("\t", "|"))):
        return Shape.TEXT
    if re.fullmatch(_LISTS, key):
        return Shape.LIST
    is_text = key in _REQUESTS or _blanks(variable) or re.fullmatch(_TEXTS, key)
    return Shape.TEXT if is_text else Shape.WORD

"""Writes random mappers and reducers, from a typed grammar.

In a form, `<int>` stands for an expression of that kind, and `<int|w>` for one that may also use
the text `w`, the integer `n` or a reducer's value `v`. `<=int>` is a variable that the line assigns
to, and `<block>` some statements.
"""

import linecache
import re
from itertools import count


def forms(text):
    return re.split(r"\s*¦\s*|\s*\n\s*", text.strip())


def paragraphs(text):
    return text.strip().split("\n\n")


PRELUDE = """\
import csv, itertools, json, math, re
from datetime import date, datetime, timedelta
PAIR = re.compile(r'(?P<head>[a-z]+)(?:\\s+(\\d))?')
STOP, SMALL = {"the", "a", "", "ß"}, frozenset([0, 1, 2.0, -7, 3.5])
RATES, CODES = {"ann": 1.5, "bob": -0.0, "": 2.0}, {0: "zero", 1: "one", -7: "", 12.0: "dozen"}
MIXED, SIZES = {"ann": 1, "bob": 2.5, "cy": None, "a": ("x", 1), "": True}, ("S", "M", "L")
halved = lambda number, by=2: number / by
def clipped(number, low=0, *, high=10):
    if number < low:
        return low
    return high if number > high else number
def parsed(text, cls=int, default=None):
    try:
        return cls(text)
    except ValueError:
        return default
def document(text, number):
    written = '{"a": "%s", "1": [%s, "a", null], "": %s}' % (text, number, number)
    return parsed(written, json.loads, {})
def tokens(text):
    for token in text.split():
        if token not in STOP:
            yield token.lower()
"""
SHADOWS = forms("""
    len = lambda items: 3 ¦ abs = lambda number: -number ¦ max = min ¦ int = float ¦ sum = max
    def round(number, digits=0): return number ¦ ValueError = IndexError ¦ any = all
""")
CONSTANTS = {
    "str": forms("'' ¦ 'a' ¦ 'ann' ¦ 'É' ¦ '1' ¦ ' ' ¦ 'x y'"),
    "int": forms("0 ¦ 1 ¦ 2 ¦ 3 ¦ (-1) ¦ (-7) ¦ 10 ¦ 1 ¦ 2 ¦ 100 ¦ (2**53) ¦ (2**62)"),
    "float": forms("0.0 ¦ (-0.0) ¦ 0.1 ¦ 1.0 ¦ 2.5 ¦ (-3.5) ¦ 1e16 ¦ 1e308 ¦ math.inf"),
    "bool": forms("True ¦ False"),
}
CONVERSIONS = {
    **{(kind, "str"): "str({})" for kind in ("int", "float", "bool")},
    **{(kind, "bool"): "({} > 1)" for kind in ("int", "float")},
    **{(kind, "float"): "({} / 4)" for kind in ("int", "bool")},
    **{(kind, "int"): "int({})" for kind in ("float", "bool")},
    ("str", "int"): "len({})",
    ("str", "float"): "(len({}) / 10)",
    ("str", "bool"): "('a' in {})",
}
EXPRESSIONS = {
    "separator": forms("',' ¦ ' ' ¦ 'a' ¦ 'an' ¦ '.' ¦ '1' ¦ 'ß'"),
    "index": forms("0 ¦ 1 ¦ 2 ¦ 3 ¦ -1 ¦ -2"),
    "order": forms("< ¦ <= ¦ > ¦ >="),
    "comparison": forms("<order> ¦ == ¦ !="),
    "extreme": forms("min ¦ max"),
    "pattern": forms(r"""
        r'\w+' ¦ r'\d' ¦ r'\s+' ¦ '[^a-z]' ¦ '(?i)an+' ¦ r'\b[a-z]{2,}\b' ¦ r'-?\d+$' ¦ '(a)n|,'
    """),
    "spec": forms("'.2f' ¦ '>7' ¦ '+08.1f' ¦ ',.0f' ¦ '.1%' ¦ '*^6'"),
    "document": forms("document(<str>, <int>) ¦ document(<str>, <float>)"),
    "day": forms("date(2024, 2, <int> % 29 + 1) ¦ (<day> + timedelta(days=40))"),
    "number": forms("<int> ¦ <int> ¦ <float> ¦ <float> ¦ <bool>"),
    "scalar": forms("<str> ¦ <str> ¦ <int> ¦ <float> ¦ <bool>"),
    "error": forms("""
        ValueError ¦ (ValueError, IndexError) ¦ Exception ¦ LookupError ¦ ArithmeticError
        (TypeError, ValueError, ZeroDivisionError, KeyError) ¦ Exception
    """),
    "str": forms("""
        <str>.lower() ¦ <str>.upper() ¦ <str>.strip() ¦ <str>.lstrip('a-0') ¦ <str>.rstrip()
        <str>.replace(<separator>, '_') ¦ <str>[<index>:] ¦ <str>[:<index>] ¦ <str>[<int>:<int>]
        <str>.split(<separator>)[0] ¦ <str>.split(<separator>, 1)[-1] ¦ (<str> + <str>)
        <str>.partition(<separator>)[2] ¦ <str>.removeprefix('a') ¦ <str>.removesuffix('n')
        str(<scalar>) ¦ f"{<plain>}:{<plain>}" ¦ ('%s=%d' % (<scalar>, <int>))
        '{}/{k}'.format(<scalar>, k=<scalar>) ¦ <separator>.join(<iterable>)
        '-'.join([<str>, <str>]) ¦ (<str> if <condition> else <str>) ¦ (<str> or <str>)
        <extreme>(<str>, <str>) ¦ <extreme>(<iterable>, default='')
        <extreme>(<iterable>, key=lambda w: <int|w>, default=<str>) ¦ CODES.get(<int>, <str>)
        SIZES[<int> % 3] ¦ (lambda w: <str|w>)(<str>) ¦ sorted([<str>, <str>])[0]
        format(<number>, <spec>) ¦ ('%-4s|%05.1f|%+d' % (<any>, <number>, <number>)) ¦ repr(<any>)
        <str>.title() ¦ <str>.capitalize() ¦ <str>.casefold() ¦ <str>[::-1] ¦ <str>.zfill(4)
        <str>.rsplit(<separator>, 1)[0] ¦ <str>.rpartition(<separator>)[0] ¦ ''.join(sorted(<str>))
        re.sub(<pattern>, '-', <str>) ¦ re.split(<pattern>, <str>)[0] ¦ str(<day>)
        <day>.strftime('%d %b %y') ¦ (lambda m: m[0] if m else '')(re.search(<pattern>, <str>))
    """),
    "int": forms("""
        len(<str>) ¦ len(<list>) ¦ <str>.count(<separator>) ¦ <str>.find(<separator>)
        (<int> + <int>) ¦ (<int> - <int>) ¦ (<int> * <int>) ¦ (<int> // 3) ¦ (<int> % -4)
        (<int> // (<int> or 1)) ¦ (-<int>) ¦ abs(<int>) ¦ (<int> ** 2) ¦ (<bool> + <bool>)
        int(<number>) ¦ round(<float>) ¦ round(<int>, -1) ¦ math.floor(<number>)
        math.ceil(<number>) ¦ <extreme>(<int>, <int>) ¦ clipped(<int>, high=<int>)
        (<int> if <condition> else <int>) ¦ (<int> and <int>) ¦ parsed(<str>, default=-1)
        sum(<int|w> for w in <iterable>) ¦ sum(1 for w in <iterable> if <condition|w>)
        <extreme>([<int|w> for w in <iterable>], default=0) ¦ <list>.count(<str>)
        divmod(<int>, 7)[1] ¦ <str>.rfind(<separator>) ¦ <day>.weekday() ¦ (<day> - <day>).days
        sum(n * len(w) for n, w in enumerate(<list>)) ¦ sum(range(<int> % 5, <int> % 9))
    """),
    "float": forms("""
        (<float> + <number>) ¦ (<number> - <float>) ¦ (<float> * <number>) ¦ (<number> / 3)
        (<number> / (<number> or 1)) ¦ (<float> // 2) ¦ (<float> % -1.5) ¦ (-<float>) ¦ abs(<float>)
        float(<number>) ¦ round(<float>, <index>) ¦ math.sqrt(abs(<number>)) ¦ halved(<number>)
        math.log(abs(<number>) + 1) ¦ (abs(<float>) ** 0.5) ¦ <extreme>(<float>, <float>)
        (<float> if <condition> else <float>) ¦ RATES.get(<str>, 0.5) ¦ parsed(<str>, float, 0.0)
        sum((<float|w> for w in <str>.split()), 0.0)
    """),
    "bool": forms("""
        (<number> <comparison> <number>) ¦ (<int> <comparison> <int>) ¦ (<str> <comparison> <str>)
        (<int> <order> <number> <order> <int>) ¦ (<any> == <any>) ¦ (<any> is None)
        ((<str>, <int>) <comparison> (<str>, <number>)) ¦ (<str> in STOP) ¦ (<str> in <str>)
        (<int> not in SMALL) ¦ (<float> in SMALL) ¦ (<str> in <list>) ¦ (<str> in (<str>, 'a'))
        (<int> in range(5)) ¦ <str>.startswith(<str>) ¦ <str>.endswith(('a', 'n'))
        <str>.isdigit() ¦ <str>.isalpha() ¦ (not <condition>) ¦ (<bool> and <bool>)
        (<bool> or <bool>) ¦ bool(<any>) ¦ any(<condition|w> for w in <iterable>)
        all(<condition|w> for w in <iterable>) ¦ isinstance(<any>, (int, str)) ¦ math.isinf(<float>)
        <str>.isupper() ¦ <str>.isalnum() ¦ bool(re.match(<pattern>, <str>)) ¦ math.isnan(<float>)
        (<day> <comparison> <day>) ¦ (<str> in <document>)
    """),
    "condition": forms("""
        <bool> ¦ <bool> ¦ <bool> ¦ <any> ¦ <list> ¦ (<condition> and <condition>)
        (<condition> or <condition>) ¦ (len(<str>) <comparison> 3) ¦ (<int> % 2)
    """),
    "any": forms("""
        <scalar> ¦ <scalar> ¦ (<any> if <condition> else None) ¦ (<any> or <any>)
        (<any> and <any>) ¦ (<any>, <any>) ¦ MIXED.get(<str>) ¦ parsed(<str>)
        <extreme>(<number>, <number>) ¦ (<scalar> if <condition> else <scalar>)
        (lambda m: m and m.groups())(PAIR.search(<str>)) ¦ <day> ¦ <document>.get('')
        parsed(<str>, json.loads) ¦ <document>.get('1', 'abc')[<int> % 3]
    """),
    "list": forms("""
        <str>.split() ¦ <str>.split() ¦ <str>.split(<separator>) ¦ <str>.split(None, 1)
        <str>.split(<separator>)[<index>:] ¦ <str>.split()[:<index>] ¦ list(<str>) ¦ [<str>, <str>]
        [<str|w> for w in <iterable>] ¦ [w for w in <iterable> if <condition|w>]
        re.findall(<pattern>, <str>) ¦ <str>.split()[<int>:<int>] ¦ <str>.split()[1:][:<index>]
        next(csv.reader([<str>])) ¦ next(csv.reader([<str>], delimiter=' ', quotechar='a'))
    """),
    "iterable": forms("""
        <list> ¦ <list> ¦ <list> ¦ <str>.split() ¦ <str> ¦ (<str|w> for w in <iterable>)
        map(str.upper, <iterable>) ¦ filter(None, <iterable>) ¦ tokens(<str>) ¦ ('a', <str>)
        reversed(<str>.split()) ¦ (a + w for a, w in zip(<str>.split(), <str>))
        (a + w for a, w in itertools.pairwise(<str>.split())) ¦ map(lambda w: <str|w>, <list>)
        (m['head'] for m in PAIR.finditer(<str>)) ¦ <document> ¦ map(str, <document>.get('1', ''))
    """),
    "risky int": forms("""
        int(<str>) ¦ (<int> // <int>) ¦ (<int> % <int>) ¦ <str>.index(<separator>)
        sum(map(int, <iterable>)) ¦ (parsed(<str>) + 1) ¦ max(len(w) for w in <iterable>)
        ord(<str>) ¦ date(2024, <int>, <int>).day ¦ datetime.strptime(<str>, '%m').month
        len(json.loads(<str>))
    """),
    "risky float": forms("""
        float(<str>) ¦ (<number> / <number>) ¦ RATES[<str>] ¦ math.sqrt(<number>)
        (<float> % <number>) ¦ math.exp(<number>) ¦ (<any> * 1.5 if <bool> else 0.5)
    """),
    "risky str": forms("""
        <str>.split()[<index>] ¦ <str>.split(<separator>)[<index>] ¦ <str>[<index>] ¦ <str>[<int>]
        CODES[<int>] ¦ SIZES[<int>] ¦ (<str> or None).lower() ¦ min(<iterable>)
        <list>[<int>] ¦ next(iter(<iterable>)) ¦ PAIR.match(<str>).group(1)
        <document>[<str>].upper()
    """),
}
ASSIGNMENTS = [f"<={kind}> = <{kind}>" for kind in ("str", "int", "float", "bool", "any", "list")]
RISKS = [f"<={kind}> = <risky {kind}>" for kind in ("str", "int", "float")]
RISKS += ["<=str>, <=str> = <str>.split(<separator>)", "<=str>, *<=list> = <str>.split()"]
STATEMENTS = ASSIGNMENTS + paragraphs("""
<yield>

<yield>

<=str>, <=int> = <str>, <int>

if <condition>:
    <block>

if <condition>:
    <block>
elif <condition>:
    <block>
else:
    <block>

if <condition>:
    <leave>

if <condition> and <condition>:
    <block>
    <leave>

if (<=int> := <int>) > 2:
    <block>

try:
    <risk>
    <block>
except <error>:
    <block>

try:
    <yield>
    <risk>
except <error>:
    <leave>
except Exception:
    pass
else:
    <block>

for <=str>, <=int> in [('a', <int>), (<str>, 2)]:
    <loop block>

<accumulation>

<collection>
""")
YIELDING_LOOPS = paragraphs("""
for <=str> in <iterable>:
    <loop block>
    <yield>

for <=str> in <str>.split():
    if <condition>:
        continue
    <yield>

for <=int>, <=str> in enumerate(<list>):
    <yield>

for <=int> in range(<int> % 4):
    <loop block>
    <yield>

yield from ((<key|w>, <value|w>) for w in <iterable> if <condition|w>)

for <=str> in <list>:
    <yield>
    for <=str> in <iterable>:
        <loop block>
        <yield>
""")
# Each is how a variable starts, what an item does to it, and its kind. `@` is the variable.
ACCUMULATORS = [
    line.split(" ¦ ")
    for line in """\
0 ¦ @ += <int> ¦ int
<int> ¦ @ = @ - <int> ¦ int
0 ¦ @ += 1 ¦ int
0 ¦ if <condition>: @ += <bool> ¦ int
0 ¦ @ += <float> ¦ float
0.5 ¦ if <condition>: @ = <number> + @ ¦ float
'' ¦ @ += <str> ¦ str
False ¦ if <condition>: @ = True ¦ bool
None ¦ if <condition>: @ = <scalar> ¦ any
<int> ¦ @ = <extreme>(@, <int>) ¦ int
math.inf ¦ @ = min(<number>, @) ¦ float
'b' ¦ if (rank := <str>) <order> @: @ = rank ¦ str
None ¦ rank = <number>; if @ is None or rank <order> @: @ = rank ¦ any
0; @_ = 0 ¦ rank = <int>; if rank <order> @_: @_, @ = rank, <scalar> ¦ any""".splitlines()
]
COLLECTION = "@ = []\nfor w in <iterable>:\n    if <condition|w>: @.append(<str|w>)"
# Each gives `name`, `count`, `share` and `text` their values from a line.
OPENINGS = paragraphs("""
name, count, share, text = line.split(',')
count, share = int(count), float(share)

parts = line.strip().split(',')
if len(parts) != 4:
    return
name, text = parts[0], parts[-1]
count, share = parsed(parts[1], default=0), parsed(parts[2], float, 1.5)

try:
    name, count, share, text = [part.strip() for part in line.split(',', 3)]
    count, share = int(count), float(share)
except ValueError:
    return

name, _, text = line.partition(',')
count, share = len(text) - 9, len(name) / 4
""")
# What a reducer may work out of its values, with its kind. `<v>` is one value.
FOLDS = [
    line.split(" ¦ ")
    for line in """\
sum(<int|v> for <v> in values) ¦ int
sum(<float|v> for <v> in values) ¦ float
sum(1 for <v> in values if <condition|v>) ¦ int
len(list(values)) ¦ int
<extreme>(<scalar|v> for <v> in values) ¦ any
<extreme>((<int|v> for <v> in values if <condition|v>), default=-1) ¦ int
<extreme>([<str|v> for <v> in values], key=len) ¦ str
any(<condition|v> for <v> in values) ¦ bool
len(set(<scalar|v> for <v> in values)) ¦ int
next(<any|v> for <v> in values) ¦ any
[<any|v> for <v> in values][-1] ¦ any
<extreme>((<scalar|v>, <scalar|v>) for <v> in values) ¦ any
<extreme>([<int|v> for <v> in values], key=lambda n: <number|n>) ¦ int
'+'.join(<str|v> for <v> in values) ¦ str""".splitlines()
]
# Those that give one answer however the integers are grouped.
COMBINATIONS = paragraphs("""
folded = sum(values)

folded = <extreme>(values)

folded = 0
for value in values:
    folded += value

folded = None
for value in values:
    if folded is None or value <order> folded:
        folded = value
""")
KEYS = ["str", "str", "str", "int", "str int", "any", "float", "bool"]
VALUES = ["int", "int", "int", "float", "float", "str", "bool", "int float", "str int", "number"]
HOLE = re.compile(r"<(=?[a-z][a-z ]*)(?:\|(\w))?>")
_FILE_NUMBERS = count()


def indented(text, by=4):
    return text.replace("\n", "\n" + " " * by)


class Writer:
    """A scope maps each variable to its kind. Those of a pair are kinds with spaces between."""

    def __init__(self, random, key, value):
        self.random, self.key, self.value = random, key, value
        self.names, self.item = count(), {}

    def one_in(self, times):
        return self.random.randrange(times) == times - 1

    def expression(self, kind, scope, depth):
        if kind in ("key", "value"):
            kinds = getattr(self, kind).split()
            return f"({', '.join(self.expression(each, scope, depth) for each in kinds)})"
        if kind == "v":
            return ", ".join(self.item)
        if kind == "plain":  # before Python 3.12, an f-string cannot hold its own quotes
            return self.random.choice([name for name in scope if scope[name] != "list"])
        if kind in CONSTANTS and (depth <= 0 or not self.random.randrange(3)):
            return self.leaf(kind, scope)
        is_deep = depth < 0 and len(EXPRESSIONS[kind]) > 7  # the first two forms lead to an end
        form = self.random.choice(EXPRESSIONS[kind][: 2 if is_deep else None])
        return self.filled(form, scope, depth - (not HOLE.fullmatch(form)))

    def leaf(self, kind, scope):
        """Mostly a variable, and by preference the latest."""
        names = [name for name in reversed(scope) if scope[name] == kind]
        others = [name for name in scope if (scope[name], kind) in CONVERSIONS]
        if self.one_in(6) or not (names or others):
            return self.random.choice(CONSTANTS[kind])
        if names:
            return self.random.choice(names[:1] + names)
        name = self.random.choice(others)
        return CONVERSIONS[scope[name], kind].format(name)

    def filled(self, form, scope, depth):
        def fill(hole):
            more = {None: {}, "w": {"w": "str"}, "n": {"n": "int"}, "v": self.item}[hole[2]]
            kept = {name: kind for name, kind in scope.items() if name not in more}
            return self.expression(hole[1], kept | more, depth)

        return HOLE.sub(fill, form)

    def statement(self, form, scope, depth, leave):
        """It adds to `scope` what it surely assigns to."""
        inner, lines = dict(scope) if "\n" in form else scope, []
        for line in form.splitlines():
            text = line.lstrip()
            inner = dict(scope) if text.startswith("except") else inner
            margin = len(line) - len(text)
            lines.append(" " * margin + indented(self.line(text, inner, depth, leave), margin))
        return "\n".join(lines)

    def line(self, form, scope, depth, leave):
        match form:
            case "<block>" | "<loop block>":
                leave = "continue" if form == "<loop block>" else leave
                return self.block(dict(scope), depth - 1, leave)
            case "<leave>":
                return "raise KeyError('left')" if self.one_in(12) else leave
            case "<yield>":
                return self.filled("yield <key>, <value>", scope, 2)
            case "<risk>":
                return self.line(self.random.choice(RISKS), scope, depth, leave)
            case "<accumulation>":
                return self.accumulation("w", self.expression("list", scope, 1), scope)
            case "<collection>":
                text = self.filled(COLLECTION, scope, 1)
                scope[name := f"l{next(self.names)}"] = "list"
                return text.replace("@", name)
        assigned = {}

        def target(hole):
            old = [name for name in scope if scope[name] == hole[1] and name not in assigned]
            is_old = old and leave == "return" and self.one_in(3)
            name = self.random.choice(old) if is_old else f"{hole[1][0]}{next(self.names)}"
            assigned[name] = hole[1]
            return name

        text = self.filled(re.sub(r"<=(\w+)>", target, form), scope, 2)
        scope.update(assigned)
        return text

    def block(self, scope, depth, leave):
        statements = []
        for _ in range(self.random.randint(1, 2)):
            choices = STATEMENTS if depth > 0 else STATEMENTS[: len(ASSIGNMENTS) + 3]
            form = "<risk>" if self.one_in(30) else self.random.choice(choices)
            statements.append(self.statement(form, scope, depth, leave))
        return "\n".join(statements)

    def accumulation(self, target, iterable, scope):
        """A loop over a reducer's values is native only if it uses nothing else."""
        inner = self.item if iterable == "values" else scope | {target: "str"}
        starts, steps, added = [], [], {}
        if self.one_in(4):
            steps.append(self.filled("if <condition>: continue", inner, 1))
        for _ in range(self.random.randint(1, 3)):
            start, step, kind = self.random.choice(ACCUMULATORS)
            added[name := f"a{next(self.names)}"] = kind
            starts.append(self.filled(f"@ = {start}", scope, 0).replace("@", name))
            steps += self.filled(step, inner, 1).replace("@", name).split("; ")
        scope.update(added)
        return "\n".join([*starts, indented("\n".join([f"for {target} in {iterable}:", *steps]))])

    def function(self, heading, statements):
        return indented("\n".join([f"def {heading}:", *statements])) + "\n"

    def mapper(self, depth):
        scope = {"line": "str", "name": "str", "text": "str", "count": "int", "share": "float"}
        statements = [self.random.choice(OPENINGS)]
        body = ["<yield>" if self.one_in(2) else self.random.choice(YIELDING_LOOPS)]
        if depth and self.one_in(4):
            body.append(self.random.choice(YIELDING_LOOPS))
        for _ in range(self.random.randint(0, depth + 1) if depth else 0):
            body.insert(self.random.randint(0, len(body)), self.random.choice(STATEMENTS))
        statements += [self.statement(form, scope, depth, "return") for form in body]
        return self.function("mapper(line)", statements)

    def reducer(self):
        kinds = ["float" if kind == "number" else kind for kind in self.value.split()]
        self.item = {f"v{number}": kind for number, kind in enumerate(kinds)}
        scope = {"key": self.key if " " not in self.key else "any"}
        statements = ["values = list(values)"] if self.one_in(2) else []
        for _ in range(self.random.randint(1, 3) if statements else 1):
            statements.append(self.fold(scope))
        self.key, self.value = self.random.choice(KEYS), self.random.choice(VALUES)
        statements.append(f"yield key, ({', '.join([*scope][1:])})")
        if self.one_in(2):
            statements.insert(-1, self.block(scope, 1, "return"))
        return self.function("reducer(key, values)", statements)

    def fold(self, scope):
        choices = [["<extreme>(values)", "any"]]
        choices += [["sum(values)", "any"]] * ("str" not in self.value and " " not in self.value)
        if self.one_in(2):
            return self.accumulation(", ".join(self.item), "values", scope)
        form, kind = self.random.choice(choices * (" " not in self.value) * 2 + FOLDS)
        scope[name := f"a{next(self.names)}"] = kind
        return f"{name} = {self.filled(form, {}, 1)}"

    def combiner_and_reducer(self):
        fold, scope = self.filled(self.random.choice(COMBINATIONS), {}, 0), {"folded": "int"}
        last = self.filled("yield key, (folded, <any>)", scope, 2)
        combiner = self.function("combiner(key, values)", [fold, "yield key, folded"])
        return combiner + self.function("reducer(key, values)", [fold, last])


def mapper_source(random):
    """Its values are often in a tuple, where an integer beside a float stays one."""
    value = random.choice([*VALUES, "any", "any any", "str int float bool", "number any"])
    writer = Writer(random, random.choice(KEYS), value)
    shadow = random.choice(SHADOWS) + "\n" if writer.one_in(10) else ""
    return shadow + writer.mapper(depth=random.randint(1, 2))


def reducer_source(random):
    """A plain mapper, a reducer for its pairs, and perhaps a combiner."""
    writer = Writer(random, random.choice(KEYS), random.choice(VALUES))
    if writer.one_in(8):
        writer.key, writer.value = random.choice(KEYS[:5]), "int"
        return writer.mapper(depth=0) + writer.combiner_and_reducer()
    in_python = "    id(line)\n" * writer.one_in(4)  # whose pairs have types only the data can tell
    return writer.mapper(depth=0) + in_python + writer.reducer()


def compiled(source):
    """The functions that some source defines, as a notebook would run it."""
    name, text, namespace = f"<generated {next(_FILE_NUMBERS)}>", PRELUDE + source, {}
    linecache.cache[name] = (len(text), None, text.splitlines(keepends=True), name)
    exec(compile(text, name, "exec"), namespace)
    return namespace

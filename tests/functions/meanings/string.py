from operator import methodcaller

import fastmr as mr
from tests.functions.meanings import PART, TEXT, M, N

CALLS = [
    *(methodcaller(name) for name in ("lower", "upper", "isdigit", "isalpha")),
    *(
        methodcaller(name, *chars)
        for name in ("strip", "lstrip", "rstrip")
        for chars in ([], [""], ["a, "], ["中é😀"])
    ),
    *(
        methodcaller(name, part)
        for name in ("find", "startswith", "endswith")
        for part in ("", "a", "é", "Z,", "a" * 9)
    ),
    methodcaller("startswith", ("a", "中")),
    methodcaller("endswith", ("0", "7", "éé")),
    methodcaller("endswith", ()),
    *(
        methodcaller("replace", old, new, count)
        for old, new in [("a", ""), ("aa", "é"), ("中", "<中>"), ("", "-"), ("", "")]
        for count in (-1, 0, 2)
    ),
]
MEANINGS = [
    *((call(TEXT), lambda r, call=call: call(r.text)) for call in CALLS),
    *(
        (getattr(TEXT, name)(PART), lambda r, name=name: getattr(r.text, name)(r.part))
        for name in ("strip", "lstrip", "rstrip", "find", "startswith", "endswith")
    ),
    (TEXT.contains(PART), lambda r: r.part in r.text),
    (TEXT.endswith(TEXT[-11:]), lambda r: r.text.endswith(r.text[-11:])),
    (TEXT.find(TEXT[-5:]), lambda r: r.text.find(r.text[-5:])),
    (TEXT.replace(PART, "ß"), lambda r: r.text.replace(r.part, "ß")),
    (TEXT.replace(",", PART), lambda r: r.text.replace(",", r.part)),
    (TEXT[1:-1], lambda r: r.text[1:-1]),
    (TEXT[N:M], lambda r: r.text[r.n : r.m]),
    (TEXT[: TEXT.find(",")], lambda r: r.text[: r.text.find(",")]),
    ("<" + TEXT + "é" + PART + TEXT, lambda r: f"<{r.text}é{r.part}{r.text}"),
    (mr.value("") + "", lambda r: ""),
]

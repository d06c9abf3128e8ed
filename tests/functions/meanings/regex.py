import re

from tests.functions.meanings import TEXT

MEANINGS = [
    (TEXT.matches("Z,*$"), lambda r: bool(re.search("Z,*$", r.text))),
    (TEXT.extract(",(.)"), lambda r: (found := re.search(",(.)", r.text)) and found[1]),
    (TEXT.findall("[aZ]*"), lambda r: re.findall("[aZ]*", r.text)),
    (TEXT.sub("(a+)|,", r"<\1>"), lambda r: re.sub("(a+)|,", r"<\1>", r.text)),
]

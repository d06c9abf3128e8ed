from tests.functions.meanings import TEXT

MEANINGS = [
    (TEXT.contains("a,"), lambda r: "a," in r.text),
    (TEXT.contains(""), lambda r: "" in r.text),
]

from tests.functions.meanings import TEXT

MEANINGS = [
    (TEXT[1:-1], lambda r: r.text[1:-1]),
    (TEXT.lower(), lambda r: r.text.lower()),
    (TEXT.upper(), lambda r: r.text.upper()),
    (TEXT.strip(), lambda r: r.text.strip()),
    (TEXT.startswith("a"), lambda r: r.text.startswith("a")),
]

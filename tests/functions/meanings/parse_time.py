from tests.functions.meanings import DATE, TIME, WRITTEN_TIME

MEANINGS = [
    (TIME, lambda r: r.time),
    (DATE, lambda r: r.date),
    (WRITTEN_TIME.iso_date(), lambda r: str(r.time)),
    (WRITTEN_TIME.time("%d/%m/%Y", errors="missing"), lambda r: None),
]

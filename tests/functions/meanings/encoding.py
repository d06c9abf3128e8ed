from datetime import UTC, date, datetime, timedelta

import fastmr as mr

CONSTANTS = [
    None,
    True,
    -(2**63),
    -0.0,
    "",
    "é",
    b"\xff",
    date.max,
    datetime(2020, 1, 2, tzinfo=UTC),
]
MEANINGS = [
    *((mr.value(constant), lambda r, constant=constant: constant) for constant in CONSTANTS),
    (mr.value(timedelta(minutes=2)), lambda r: 120.0),
]

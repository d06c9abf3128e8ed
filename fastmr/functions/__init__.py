"""Scalar functions: each is a kernel, and an entry beside it in the table `FUNCTIONS`."""

from fastmr.functions import (  # noqa: F401 (each adds its entries)
    arithmetic,
    contains,
    convert,
    csv_line,
    encoding,
    json_items,
    json_tape,
    json_values,
    logic,
    lookup,
    parse_time,
    pieces,
    regex,
    sample,
    string,
    temporal,
    to_string,
)

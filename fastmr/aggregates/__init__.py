"""Aggregate functions, and the hash aggregation that groups rows for them."""

from fastmr.aggregates import (  # noqa: F401 (each adds its entries)
    basic,
    first_last,
    moments,
    quantile,
    time_keys,
    top_k,
)

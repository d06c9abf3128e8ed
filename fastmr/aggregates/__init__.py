"""Aggregate functions, and the hash aggregation that groups rows for them."""

from fastmr.aggregates import basic, moments, quantile, top_k  # noqa: F401 (each adds its entries)

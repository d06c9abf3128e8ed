"""Reads a Python mapper or reducer, and builds the nodes that expressions would.

It runs a function's syntax tree once, on symbolic values. Each operation adds nodes, and says which
rows it is not sure of. Those go to the real function, so the result is always CPython's.
"""

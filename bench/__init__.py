"""Benchmarks, run from the root of a clone.

pytest bench             each job beside plain Python
python -m bench.race     fastmr against other engines
python -m bench.scaling  more workers, more input, and start-up
python -m bench.cluster  the graph of a large cluster, and a shuffle beyond memory
python -m bench.chart    a saved race as a picture
"""

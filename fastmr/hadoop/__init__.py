"""Hadoop Streaming jobs, run unchanged on the engine."""

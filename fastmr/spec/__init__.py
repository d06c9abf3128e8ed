"""Frozen descriptions of jobs, and their translation into plans. Nothing here touches data."""

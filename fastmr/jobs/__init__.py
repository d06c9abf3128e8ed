"""The jobs that people set up Hadoop for. Each is written with the public API alone."""

from fastmr.jobs.access_count import access_count
from fastmr.jobs.date_count import date_count
from fastmr.jobs.dedupe import dedupe
from fastmr.jobs.hottest_days import hottest_days
from fastmr.jobs.reformat_dates import reformat_dates
from fastmr.jobs.word_count import word_count

__all__ = ["access_count", "date_count", "dedupe", "hottest_days", "reformat_dates", "word_count"]

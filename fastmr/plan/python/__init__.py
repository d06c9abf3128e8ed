"""The plans of jobs that have Python functions."""

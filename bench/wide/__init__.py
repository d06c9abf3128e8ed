"""The wide race: every kind of job, through every way in and out.

`cases` lists them, and each `with_*` module has one engine's fastest way to do each.
"""

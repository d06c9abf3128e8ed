"""What the user's Python code may ask of the run that calls it."""


def current_file() -> str:
    raise NotImplementedError


def counter(name: str) -> object:
    raise NotImplementedError

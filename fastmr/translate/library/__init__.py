"""The rules for Python's built-in functions and its standard library. Each module adds its own."""

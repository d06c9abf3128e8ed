"""Regular expressions: from a pattern's syntax to the steps that match it."""

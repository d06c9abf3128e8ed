"""Runs the user's mappers, combiners and reducers, or their translations."""

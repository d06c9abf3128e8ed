"""Finding inputs, cutting them at record boundaries, and committing outputs."""

# It has only C functions.

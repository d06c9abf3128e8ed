from fastmr.core._batch cimport Step


cdef inline bint lacks_argument(Step step, size_t row) noexcept nogil:
    """Whether any of a step's inputs is missing in a row."""
    cdef size_t i
    cdef bint is_missing = False
    for i in range(step.arg_count):
        is_missing |= step.args[i].missing[row]
    return is_missing

"""The layout of a JSON line: all that a walk looked at, and where it found each field.

A walk looks at a line's symbols, at keys, and between brackets that may be empty. A line that has
the same in all those places has its fields between the same tokens, and needs no walk.
"""

from libc.stdint cimport int32_t, uint8_t, uint32_t, uint64_t
from libc.string cimport memcmp, memcpy

from fastmr.core._bits cimport load, low_bytes

cdef enum:  # a line that needs more has no layout
    MOST_TOKENS = 2048
    MOST_WORDS = 512
    MOST_VALUES = 256


cdef struct Tokens:
    const uint8_t* text
    const int32_t* positions  # after a -1
    const uint8_t* symbols
    uint8_t* stack  # room for as many symbols


cdef struct Word:  # up to eight bytes, at an offset from a token
    uint32_t token, offset
    uint64_t mask, bytes


cdef struct Found:  # a field's value, between two tokens
    uint32_t output, before, after


cdef struct Layout:  # its tokens are counted from the line's first
    bint is_learning
    size_t first  # the first token of the line that it is learning
    size_t token_count  # with the line's end; 0 if there is no layout
    size_t word_count, value_count
    uint8_t symbols[MOST_TOKENS]
    Word words[MOST_WORDS]
    Found values[MOST_VALUES]


cdef inline void start_learning(Layout* layout, size_t first) noexcept nogil:
    layout.is_learning, layout.first = True, first
    layout.token_count = layout.word_count = layout.value_count = 0


cdef inline void learn_text(Layout* layout, const Tokens* tokens, size_t token) noexcept nogil:
    """Note the text that follows a token, up to and with the next."""
    if not layout.is_learning:
        return
    cdef const uint8_t* text = tokens.text + tokens.positions[token]
    cdef size_t offset = 1, end = tokens.positions[token + 1] - tokens.positions[token] + 1
    cdef uint64_t mask
    while offset < end and layout.word_count < MOST_WORDS:
        mask = low_bytes(end - offset)
        layout.words[layout.word_count] = Word(token - layout.first, offset, mask,
                                               load(text + offset) & mask)
        layout.word_count, offset = layout.word_count + 1, offset + 8
    layout.is_learning = offset >= end


cdef inline void learn_value(Layout* layout, size_t output, size_t before,
                             size_t after) noexcept nogil:
    if layout.is_learning and layout.value_count < MOST_VALUES:
        layout.values[layout.value_count] = Found(output, before - layout.first,
                                                  after - layout.first)
        layout.value_count += 1
    else:
        layout.is_learning = False


cdef inline void finish_learning(Layout* layout, const Tokens* tokens, size_t end) noexcept nogil:
    """`end` is the token that ends the line, or 0 if that is not one object."""
    if layout.is_learning and end and end - layout.first < MOST_TOKENS:
        layout.token_count = end - layout.first + 1
        memcpy(layout.symbols, tokens.symbols + layout.first, layout.token_count)
    layout.is_learning = False


cdef inline bint fits(const Layout* layout, const Tokens* tokens, size_t first,
                      size_t left) noexcept nogil:
    """Whether a line has the layout. It starts at token `first`, and `left` tokens are left.

    It stops at the first word that differs, so it reads no further than a word after a token.
    """
    cdef const int32_t* positions = tokens.positions + first
    cdef const Word* word
    if not (0 < layout.token_count <= left
            and memcmp(tokens.symbols + first, layout.symbols, layout.token_count) == 0):
        return False
    for word in layout.words[:layout.word_count]:
        if load(tokens.text + positions[word.token] + word.offset) & word.mask != word.bytes:
            return False
    return True

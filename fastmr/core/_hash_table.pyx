"""The hash table: linear probing over slots that hold a short key and its state side by side.

A batch goes through separate loops. All keys are hashed; each tries its first slot with no
branch, prefetched well ahead; those that miss step on together, a slot a round; only new keys,
and the few that are left, walk alone.
"""

cimport cython
from libc.stdint cimport uint8_t, uint32_t, uint64_t
from libc.string cimport memcpy, memset

from fastmr.core._batch cimport BATCH, Vector, set_text
from fastmr.core._bits cimport (
    GOLDEN_RATIO, MULTIPLIER, are_equal, bucket_of, copy_padded, load, load32, mask_if,
    multiply_mix, prefetch, prefetch_bytes, sum_products, unlikely, vectorized,
)
from fastmr.core._memory cimport Arena, Buffer, allocate
from fastmr.core._simd cimport list_flagged

cdef enum:
    MAX_SHORT_KEY = 15  # bytes that lie in the slot itself
    LONG_MARK = 0xFF  # the last byte of a longer key's slot
    ROUNDS = 5  # slots that all rows try together
    LENGTH = 4  # bytes before a long key's text, which hold its length
    SCAN_AHEAD = 4096  # bytes between prefetching a slot and listing it
    CACHE_LINE = 64  # bytes


cdef inline bint is_long(const Key* key) noexcept nogil:
    return key.high >> 56 == LONG_MARK


cdef inline uint64_t mix(uint64_t low, uint64_t high, uint64_t seed) noexcept nogil:
    """UMAC's NH hash, whose 32-bit products suit vector units, stirred into the high bits."""
    cdef uint64_t other_seed = seed * MULTIPLIER
    cdef uint64_t sum = halves_product(low, seed) + halves_product(high, other_seed)
    return (sum ^ sum >> 32) * GOLDEN_RATIO


cdef inline uint64_t halves_product(uint64_t word, uint64_t secret) noexcept nogil:
    word ^= secret
    return (word & 0xFFFFFFFFULL) * (word >> 32)


cdef inline uint64_t hash_of(const Key* key, uint64_t seed) noexcept nogil:
    return mix(0 if is_long(key) else key.low, key.high, seed)


@cython.final
cdef class HashTable:
    """Maps byte strings to states of a fixed size, a batch of keys at a time."""

    def __cinit__(self, size_t state_size, size_t capacity, uint64_t seed):
        self.stride = sizeof(Key) + state_size
        self.slots, self.capacity = Buffer(), capacity
        self.slots.renew(capacity * self.stride, True)
        self.spare, self.arena, self.seed = Buffer(), Arena(), seed
        for i in range(SECRETS):
            self.secrets[i] = seed = multiply_mix(seed + 1, MULTIPLIER)

    cdef void hash(self, const Vector* keys, size_t count) noexcept nogil:
        """Fill `lows`, `highs` and `hashes`, and point `states` into each row's first slot."""
        cdef uint8_t is_long[BATCH]
        flag_long_keys(keys, count, is_long)
        self.long_count = list_flagged(is_long, count, self.long_rows)
        if self.long_count < count:
            pack_keys(keys, count, self.lows, self.highs)
        hash_long_keys(self, keys)
        place_keys(self, count)

    cdef Py_ssize_t find(self, const Vector* keys, size_t count, bint adds) except -1 nogil:
        """Point `states` at the hashed rows' states.

        New keys are added, for which there must be room, or else counted and listed in `absent`.
        A key that is held, but far from its first slot, may be listed too: a caller that takes no
        new keys passes such rows on, to be merged with the table's later.
        """
        cdef size_t i, misses = self.probe(keys, count)
        cdef Key* slot
        if not adds:
            return misses
        for i in range(misses):
            slot = self.walk(keys, self.absent[i])
            if not slot.high:
                self.add(slot, self.absent[i], keys)
        return 0

    cdef inline size_t probe(self, const Vector* keys, size_t count) noexcept nogil:
        """Find the rows whose keys lie near their first slots. List the others in `absent`."""
        cdef uint8_t is_miss[BATCH]
        probe_first(self, count, is_miss)
        self.probe_on(count, is_miss)
        self.check_long_keys(keys, is_miss)
        return list_flagged(is_miss, count, self.absent)

    cdef void probe_on(self, size_t count, uint8_t* is_miss) noexcept nogil:
        """Step the rows that missed past other keys. For a long key, its hash will do here."""
        cdef uint32_t rows[BATCH + 16]
        cdef uint8_t moved[BATCH]
        cdef size_t _
        count = list_flagged(is_miss, count, rows)
        for _ in range(ROUNDS):
            step_past_others(self, rows, count, is_miss, moved)
            count = pick_flagged(moved, rows, count, rows)

    cdef void check_long_keys(self, const Vector* keys, uint8_t* is_miss) noexcept nogil:
        """Compare the texts of the long keys whose hashes were found."""
        cdef uint32_t rows[BATCH]
        cdef uint8_t is_found[BATCH]
        cdef size_t i, count = self.long_count
        for i in range(count):
            is_found[i] = not is_miss[self.long_rows[i]]
        count = pick_flagged(is_found, self.long_rows, count, rows)
        for i in range(count):
            prefetch_bytes(<uint8_t*>(<Key*>self.states[rows[i]] - 1).low,
                           LENGTH + keys.lengths[rows[i]])
        flag_other_texts(self, keys, rows, count, is_miss)

    cdef inline Key* walk(self, const Vector* keys, size_t row) noexcept nogil:
        """Step one row on to the slot that holds its key, or to an empty one, and return that."""
        cdef Key* slot = <Key*>self.states[row] - 1
        while True:
            if <uint8_t*>slot == self.slots.data + self.capacity * self.stride:
                slot = <Key*>self.slots.data
            if not slot.high or holds(slot, Key(self.lows[row], self.highs[row]), keys, row):
                break
            slot = <Key*>(<uint8_t*>slot + self.stride)
        self.states[row] = <uint8_t*>(slot + 1)
        return slot

    cdef inline int add(self, Key* slot, size_t row, const Vector* keys) except -1 nogil:
        cdef uint32_t length = keys.lengths[row]
        cdef uint8_t* copy
        assert self.count + 1 < self.capacity
        if length > MAX_SHORT_KEY:
            copy = allocate(self.arena, LENGTH + length)
            memcpy(copy, &length, LENGTH)
            copy_padded(copy + LENGTH, keys.cells[row].text, length)
            self.lows[row] = <uint64_t>copy
        slot[0] = Key(self.lows[row], self.highs[row])
        self.count += 1
        return 0

    cdef void keep_absent(self, const Vector* keys, size_t count, Vector* kept) noexcept nogil:
        """Move the absent rows to the front of `hashes` and `states`, and list their keys."""
        cdef size_t i, row
        for i in range(count):
            row = self.absent[i]
            self.hashes[i], self.states[i] = self.hashes[row], self.states[row]
            set_text(kept, i, keys.cells[row].text, keys.lengths[row])

    cdef int resize(self, size_t capacity) except -1 nogil:
        cdef size_t position, stride = self.stride
        cdef const uint8_t* slot
        self.spare.renew(capacity * stride, True)
        for position in range(self.capacity):
            slot = self.slots.data + position * stride
            if (<Key*>slot).high:
                move(slot, self.spare.data, capacity, stride, self.seed)
        self.slots.swap(self.spare)
        self.capacity = capacity
        return self.spare.renew(0, False)

    cdef size_t list_groups(self, size_t* position, Vector* keys) noexcept nogil:
        """Fill `keys`, `hashes` and `states` with the next batch of groups, and count them."""
        cdef uint8_t is_used[BATCH]
        cdef size_t row, step, count = 0, next = position[0], stride = self.stride
        cdef uint8_t* slots = self.slots.data
        cdef const Key* key
        while next < self.capacity and count <= BATCH // 2:
            step = min(BATCH - count, self.capacity - next)
            for row in range(step):
                prefetch(slots + (next + row) * stride + SCAN_AHEAD)
                is_used[row] = (<Key*>(slots + (next + row) * stride)).high != 0
            for row in range(list_flagged(is_used, step, self.absent)):
                self.states[count] = slots + (next + self.absent[row]) * stride + sizeof(Key)
                count += 1
            next += step
        position[0] = next
        for row in range(count):
            key = <Key*>self.states[row] - 1
            self.hashes[row] = hash_of(key, self.seed)
            if is_long(key):
                prefetch(<void*>key.low)
                prefetch(<void*>(key.low + 64))
        for row in range(count):
            key = <Key*>self.states[row] - 1
            if is_long(key):
                set_text(keys, row, <uint8_t*>key.low + LENGTH, load32(<uint8_t*>key.low))
            else:
                set_text(keys, row, <uint8_t*>key, (key.high >> 56) - 1)
        return count

    cdef void clear(self) noexcept nogil:
        if self.count:
            memset(self.slots.data, 0, self.capacity * self.stride)
        self.count = 0
        self.arena.reset()


cdef vectorized flag_long_keys(const Vector* keys, size_t count, uint8_t* is_long) noexcept nogil:
    cdef size_t row
    for row in range(count):
        is_long[row] = keys.lengths[row] > MAX_SHORT_KEY


cdef vectorized hash_long_keys(HashTable table, const Vector* keys) noexcept nogil:
    cdef size_t i, row
    for i in range(table.long_count):
        row = table.long_rows[i]
        table.lows[row] = 0
        table.highs[row] = <uint64_t>LONG_MARK << 56 | multiply_mix(
            sum_products(keys.cells[row].text, keys.lengths[row], table.secrets), table.secrets[2])


cdef vectorized pack_keys(const Vector* keys, size_t count, uint64_t* lows,
                          uint64_t* highs) noexcept nogil:
    """Make the two words of each short Key, with no branch."""
    cdef size_t row
    cdef uint64_t length, has_high, excess, last
    cdef uint32_t others = 0  # zero if each is one word, as a lone integer or date is
    for row in range(count):
        others |= keys.lengths[row] ^ 8
    if not others:
        for row in range(count):
            lows[row], highs[row] = load(keys.cells[row].text), (8ULL + 1) << 56
        return
    for row in range(count):
        lows[row], highs[row] = load(keys.cells[row].text), load(keys.cells[row].text + 8)
    for row in range(count):
        length = keys.lengths[row]
        has_high, excess = mask_if(length >= 8), -8 * length & 63
        last = highs[row] & has_high | lows[row] & ~has_high
        last = last << excess >> excess & mask_if(excess != 0)
        lows[row] = lows[row] & has_high | last & ~has_high
        highs[row] = last & has_high | (length + 1) << 56


cdef vectorized place_keys(HashTable table, size_t count) noexcept nogil:
    cdef uint8_t* first_state = table.slots.data + sizeof(Key)
    cdef uint64_t hash, seed = table.seed, capacity = table.capacity
    cdef size_t row, stride = <uint32_t>table.stride
    for row in range(count):
        table.hashes[row] = hash = mix(table.lows[row], table.highs[row], seed)
        table.states[row] = first_state + bucket_of(hash, capacity) * stride


cdef void probe_first(HashTable table, size_t count, uint8_t* is_miss) noexcept nogil:
    """Flag the rows whose first slot is not theirs."""
    cdef size_t row, ahead, line, last_byte = table.stride - sizeof(Key) - 1
    cdef size_t inner_lines = (table.stride - 1) // CACHE_LINE  # between a wide slot's two ends
    cdef const Key* slot
    for row in range(LOOKAHEAD):
        prefetch(<void*>(<size_t>table.states[row] - sizeof(Key)))
    for row in range(count):
        ahead = <size_t>table.states[row + LOOKAHEAD]
        prefetch(<void*>(ahead - sizeof(Key)))
        prefetch(<void*>(ahead + last_byte))
        for line in range(inner_lines):
            prefetch(<void*>(ahead - sizeof(Key) + (line + 1) * CACHE_LINE))
        slot = <Key*>table.states[row] - 1
        is_miss[row] = ((slot.low ^ table.lows[row]) | (slot.high ^ table.highs[row])) != 0


cdef void step_past_others(HashTable table, const uint32_t* rows, size_t count, uint8_t* is_miss,
                           uint8_t* moved) noexcept nogil:
    """Move each row that is at another key one slot on. The padding after the last looks empty."""
    cdef size_t i, row, stride = table.stride, last_byte = stride - sizeof(Key) - 1
    cdef size_t middle = stride // 2 - sizeof(Key)
    cdef uint8_t* state
    cdef Key slot
    cdef bint differs, moves
    for i in range(count):
        row = rows[i]
        state = table.states[row]
        slot = (<Key*>state - 1)[0]
        differs = ((slot.high ^ table.highs[row])
                   | (slot.low ^ table.lows[row]) & mask_if(not is_long(&slot))) != 0
        moves = differs & (slot.high != 0)
        state += stride & mask_if(moves)
        prefetch(<void*>(<size_t>state + middle))
        prefetch(<void*>(<size_t>state + last_byte))
        table.states[row], is_miss[row], moved[i] = state, differs, moves


cdef size_t pick_flagged(const uint8_t* flags, const uint32_t* rows, size_t count,
                         uint32_t* picked) noexcept nogil:
    cdef uint32_t places[BATCH + 16]
    cdef size_t i
    count = list_flagged(flags, count, places)
    for i in range(count):
        picked[i] = rows[places[i]]
    return count


cdef inline bint holds(const Key* slot, Key key, const Vector* keys, size_t row) noexcept nogil:
    if slot.high != key.high:
        return False
    return has_text(slot, keys, row) if is_long(slot) else slot.low == key.low


cdef inline bint has_text(const Key* slot, const Vector* keys, size_t row) noexcept nogil:
    cdef const uint8_t* stored = <uint8_t*>slot.low
    cdef size_t length = keys.lengths[row]
    return load32(stored) == length and are_equal(stored + LENGTH, keys.cells[row].text, length)


cdef vectorized flag_other_texts(HashTable table, const Vector* keys, const uint32_t* rows,
                                 size_t count, uint8_t* is_miss) noexcept nogil:
    cdef size_t i
    for i in range(count):
        if unlikely(not has_text(<Key*>table.states[rows[i]] - 1, keys, rows[i])):
            is_miss[rows[i]] = True


cdef inline void move(const uint8_t* slot, uint8_t* slots, size_t capacity, size_t stride,
                      uint64_t seed) noexcept nogil:
    cdef size_t word, position = bucket_of(hash_of(<Key*>slot, seed), capacity)
    while (<Key*>(slots + position * stride)).high:
        position = position + 1 if position + 1 < capacity else 0
    for word in range(0, stride, 8):
        memcpy(slots + position * stride + word, slot + word, 8)

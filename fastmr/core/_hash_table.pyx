"""The hash table: linear probing over slots that hold a short key and its state side by side.

A batch goes through separate loops. All keys are hashed, and their first slots prefetched; each
tries that slot with no branch; those that miss step on together, a slot a round; only new keys,
and the few that are left, walk alone.
"""

cimport cython
from libc.stdint cimport uint8_t, uint32_t, uint64_t
from libc.string cimport memcpy, memset

from fastmr.core._batch cimport BATCH, Vector, set_text
from fastmr.core._bits cimport (
    GOLDEN_RATIO, MULTIPLIER, are_equal, bucket_of, copy_padded, hash_bytes, load, load32,
    low_bytes, mask_if, multiply_mix, prefetch, prefetch_bytes, unlikely, vectorized,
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
    FEW_KEYS = 1 << 12  # whose slots the nearest caches hold, so that no prefetch pays


cdef struct KeyShape:
    Key mask, mark  # the bytes that a short key has, and their number plus one


cdef KeyShape SHAPES[MAX_SHORT_KEY + 1]  # by length
cdef size_t size
for size in range(MAX_SHORT_KEY + 1):
    SHAPES[size].mask = Key(low_bytes(size), low_bytes(size - min(size, 8)))
    SHAPES[size].mark = Key(0, (size + 1) << 56)


cdef inline bint is_long(const Key* key) noexcept nogil:
    return key.high >> 56 == LONG_MARK


cdef inline uint64_t mix(uint64_t low, uint64_t high, uint64_t seed) noexcept nogil:
    """UMAC's NH hash, whose 32-bit products suit vector units, stirred into the high bits."""
    cdef uint64_t sum = halves_product(low ^ seed) + halves_product(high ^ seed * MULTIPLIER)
    return (sum ^ sum >> 32) * GOLDEN_RATIO


cdef inline uint64_t halves_product(uint64_t word) noexcept nogil:
    return (word & 0xFFFFFFFFULL) * (word >> 32)


cdef inline uint64_t hash_of(const Key* key, uint64_t seed) noexcept nogil:
    return mix(key.low & mask_if(not is_long(key)), key.high, seed)


@cython.final
cdef class HashTable:
    """Maps byte strings to states of a fixed size, a batch of keys at a time."""

    def __cinit__(self, size_t state_size, size_t capacity, uint64_t seed):
        self.stride = sizeof(Key) + state_size
        self.slots, self.capacity = Buffer(), capacity
        self.slots.renew(capacity * self.stride, True)
        self.spare, self.arena, self.seed = Buffer(), Arena(), seed
        self.secret = multiply_mix(seed ^ GOLDEN_RATIO, MULTIPLIER)  # even a seed of 0 must mix

    cdef void hash(self, const Vector* keys, size_t count) noexcept nogil:
        """Fill `keys` and `hashes`, and point `states` into each row's first slot."""
        cdef uint8_t is_long[BATCH]
        flag_long_keys(keys, count, is_long)
        self.long_count = list_flagged(is_long, count, self.long_rows)
        if self.long_count < count:
            pack_short_keys(keys, count, self.keys)
        pack_long_keys(self, keys)
        place_keys(self, count)

    cdef Py_ssize_t find(self, const Vector* keys, size_t count, bint adds) except -1 nogil:
        """Fill `hashes`, and point `states` at the rows' states.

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
        self.hash(keys, count)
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
            if not slot.high or holds(slot, self.keys[row], keys, row):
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
            self.keys[row].low = <uint64_t>copy
        slot[0] = self.keys[row]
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
                move(slot, self.spare.data, capacity, stride, self.secret)
        self.slots.swap(self.spare)
        self.capacity = capacity
        return self.spare.renew(0, False)

    cdef size_t list_groups(self, size_t* position, Vector* keys) noexcept nogil:
        """Fill `keys` and `states` with the next batch of groups, and count them."""
        cdef uint8_t is_used[BATCH]
        cdef size_t row, step, count = 0, next = position[0], stride = self.stride
        cdef uint8_t* slots = self.slots.data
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
        self.show_keys(count, keys)
        return count

    cdef void show_keys(self, size_t count, Vector* keys) noexcept nogil:
        """List the keys of `states`: all as if short, so as not to branch, then the long ones."""
        cdef uint8_t are_long[BATCH]
        cdef const Key* key
        cdef size_t i, row
        for row in range(count):
            key = <Key*>self.states[row] - 1
            are_long[row] = is_long(key)
            set_text(keys, row, <uint8_t*>key, (key.high >> 56) - 1)
        self.long_count = list_flagged(are_long, count, self.long_rows)
        for i in range(self.long_count):
            key = <Key*>self.states[self.long_rows[i]] - 1
            prefetch(<void*>key.low)
            prefetch(<void*>(key.low + CACHE_LINE))
        for i in range(self.long_count):
            key = <Key*>self.states[self.long_rows[i]] - 1
            set_text(keys, self.long_rows[i], <uint8_t*>key.low + LENGTH, load32(<uint8_t*>key.low))

    cdef void hash_groups(self, size_t count) noexcept nogil:
        """Fill `hashes` for the groups that were listed."""
        cdef size_t row
        for row in range(count):
            self.hashes[row] = hash_of(<Key*>self.states[row] - 1, self.secret)

    cdef void clear(self) noexcept nogil:
        if self.count:
            memset(self.slots.data, 0, self.capacity * self.stride)
        self.count = 0
        self.arena.reset()


cdef vectorized flag_long_keys(const Vector* keys, size_t count, uint8_t* is_long) noexcept nogil:
    cdef size_t row
    for row in range(count):
        is_long[row] = keys.lengths[row] > MAX_SHORT_KEY


cdef vectorized pack_long_keys(HashTable table, const Vector* keys) noexcept nogil:
    cdef uint64_t hash, seed = table.secret
    cdef size_t i, row
    for i in range(table.long_count):
        row = table.long_rows[i]
        hash = hash_bytes(keys.cells[row].text, keys.lengths[row], seed)
        table.keys[row] = Key(0, <uint64_t>LONG_MARK << 56 | hash)


cdef void pack_short_keys(const Vector* keys, size_t count, Key* out) noexcept nogil:
    cdef const KeyShape* shape
    cdef const uint8_t* text
    cdef size_t row
    for row in range(count):
        text, shape = keys.cells[row].text, &SHAPES[keys.lengths[row] & MAX_SHORT_KEY]
        out[row] = Key(load(text) & shape.mask.low | shape.mark.low,
                       load(text + 8) & shape.mask.high | shape.mark.high)


cdef vectorized place_keys(HashTable table, size_t count) noexcept nogil:
    cdef uint8_t* first_state = table.slots.data + sizeof(Key)
    cdef uint64_t hash, seed = table.secret, capacity = table.capacity
    cdef size_t row, stride = <uint32_t>table.stride
    for row in range(count):
        table.hashes[row] = hash = mix(table.keys[row].low, table.keys[row].high, seed)
        table.states[row] = first_state + bucket_of(hash, capacity) * stride


cdef void probe_first(HashTable table, size_t count, uint8_t* is_miss) noexcept nogil:
    """Flag the rows whose first slot is not theirs."""
    cdef size_t row, stride = table.stride
    if table.count > FEW_KEYS:
        for row in range(count):
            prefetch_slot(<Key*>table.states[row] - 1, stride)
    for row in range(count):
        is_miss[row] = differs(<Key*>table.states[row] - 1, table.keys[row])


cdef inline void prefetch_slot(const Key* slot, size_t stride) noexcept nogil:
    cdef size_t inner = CACHE_LINE
    prefetch(slot)
    prefetch(<uint8_t*>slot + stride - 1)
    while inner < stride:
        prefetch(<uint8_t*>slot + inner)
        inner += CACHE_LINE


cdef inline bint differs(const Key* slot, Key key) noexcept nogil:
    return ((slot.low ^ key.low) | (slot.high ^ key.high)) != 0


cdef void step_past_others(HashTable table, const uint32_t* rows, size_t count, uint8_t* is_miss,
                           uint8_t* moved) noexcept nogil:
    """Move each row that is at another key one slot on. The padding after the last looks empty."""
    cdef size_t i, row, stride = table.stride, last_byte = stride - sizeof(Key) - 1
    cdef size_t middle = stride // 2 - sizeof(Key)
    cdef uint8_t* state
    cdef Key slot
    cdef bint is_other, moves
    for i in range(count):
        row = rows[i]
        state = table.states[row]
        slot = (<Key*>state - 1)[0]
        is_other = ((slot.high ^ table.keys[row].high)
                    | (slot.low ^ table.keys[row].low) & mask_if(not is_long(&slot))) != 0
        moves = is_other & (slot.high != 0)
        state += stride & mask_if(moves)
        prefetch(<void*>(<size_t>state + middle))
        prefetch(<void*>(<size_t>state + last_byte))
        table.states[row], is_miss[row], moved[i] = state, is_other, moves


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

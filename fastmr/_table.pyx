"""The hash table: linear probing over slots that hold a short key and its state side by side.

A batch goes through separate loops. All keys are hashed; each tries its first slot with no
branch, prefetched well ahead; only the few that miss walk on.
"""

cimport cython
from libc.stdint cimport uint8_t, uint32_t, uint64_t
from libc.string cimport memcpy, memset

from fastmr._bits cimport (
    fold, hash_bytes, load, load32, low_bytes, prefetch, shared_length, uint128,
)
from fastmr._memory cimport Arena, Buffer, allocate
from fastmr._pipeline cimport BATCH, Vector, set_text

cdef enum:
    SHORT = 15
    LONG_MARK = 0xFF
    LENGTH = 4  # bytes before a long key's text


cdef struct Packing:
    uint64_t low_mask, high_mask, mark, unused


cdef Packing PACKINGS[SHORT + 2]  # by length; the last serves all long keys
for length in range(SHORT + 1):
    PACKINGS[length] = Packing(low_bytes(length), low_bytes(max(length - 8, 0)),
                               (length + 1) << 56, 0)
PACKINGS[SHORT + 1] = Packing(0, 0, 0, 0)


cdef inline bint is_long(const Key* key) noexcept nogil:
    return key.high >> 56 == LONG_MARK


cdef inline uint64_t mix(uint64_t low, uint64_t high, uint64_t seed) noexcept nogil:
    """Only the high bits are used, and the last product spreads every bit to them."""
    return fold(low ^ seed, high ^ seed * 0xD1342543DE82EF95ULL) * 0x9E3779B97F4A7C15ULL


cdef inline uint64_t hash_of(const Key* key, uint64_t seed) noexcept nogil:
    return mix(0 if is_long(key) else key.low, key.high, seed)


cdef inline size_t home(uint64_t hash, size_t capacity) noexcept nogil:
    return <size_t>(<uint128>hash * capacity >> 64)


@cython.final
cdef class Table:
    def __cinit__(self, size_t state_size, size_t capacity, uint64_t seed):
        self.stride = sizeof(Key) + state_size
        self.slots, self.capacity = Buffer(capacity * self.stride), capacity
        self.spare, self.arena, self.seed = Buffer(), Arena(), seed

    cdef void hash(self, const Vector* keys, size_t count) noexcept nogil:
        """Fill `keys`, `hashes`, and `states` with each row's first slot."""
        cdef uint8_t* slots = self.slots.data
        cdef size_t i, row, length, long_count = 0, capacity = self.capacity, stride = self.stride
        cdef uint64_t low, high, hash, seed = self.seed
        cdef const uint8_t* text
        cdef const Packing* packing
        for row in range(count):
            text, length = keys.cells[row].text, keys.lengths[row]
            packing = &PACKINGS[min(length, SHORT + 1)]
            low = load(text) & packing.low_mask
            high = load(text + 8) & packing.high_mask | packing.mark
            hash = mix(low, high, seed)
            self.keys[row].low, self.keys[row].high, self.hashes[row] = low, high, hash
            self.states[row] = slots + home(hash, capacity) * stride
            self.absent[long_count] = row
            long_count += length > SHORT
        for i in range(long_count):
            row = self.absent[i]
            high = hash_bytes(keys.cells[row].text, keys.lengths[row], seed)
            high |= <uint64_t>LONG_MARK << 56
            self.keys[row].high, self.hashes[row] = high, mix(0, high, seed)
            self.states[row] = slots + home(self.hashes[row], capacity) * stride

    cdef size_t probe_once(self, size_t count) noexcept nogil:
        """List in `absent` the rows whose first slot is not theirs, which long keys never match."""
        cdef size_t row, missed = 0, last_byte = self.stride - 1
        cdef const Key* slot
        for row in range(LOOKAHEAD):
            prefetch(self.states[row])
        for row in range(count):
            prefetch(self.states[row + LOOKAHEAD])
            prefetch(<void*>(<size_t>self.states[row + LOOKAHEAD] + last_byte))
            slot = <Key*>self.states[row]
            self.states[row] = <uint8_t*>(slot + 1)
            self.absent[missed] = row
            missed += ((slot.low ^ self.keys[row].low) | (slot.high ^ self.keys[row].high)) != 0
        return missed

    cdef Py_ssize_t find(self, const Vector* keys, size_t count, bint adds) except -1 nogil:
        """Point `states` at the hashed rows' states.

        New keys are added, for which there must be room, or else counted and listed in `absent`.
        """
        cdef uint8_t* end = self.slots.data + self.capacity * self.stride
        cdef size_t i, row, absent = 0, missed = self.probe_once(count), stride = self.stride
        cdef Key* slot
        for i in range(missed):
            slot = <Key*>self.states[self.absent[i]] - 1
            prefetch(<void*>slot.low if is_long(slot) else <uint8_t*>slot + stride + sizeof(Key))
        for i in range(missed):
            row = self.absent[i]
            slot = <Key*>self.states[row] - 1
            while slot.high and not holds(slot, &self.keys[row], keys, row):
                slot = <Key*>(<uint8_t*>slot + stride)
                if <uint8_t*>slot == end:
                    slot = <Key*>self.slots.data
            self.states[row] = <uint8_t*>(slot + 1)
            if slot.high:
                continue
            if adds:
                self.add(slot, row, keys)
            else:
                self.absent[absent] = row
                absent += 1
        return absent

    cdef inline int add(self, Key* slot, size_t row, const Vector* keys) except -1 nogil:
        cdef uint32_t length = keys.lengths[row]
        cdef uint8_t* copy
        assert self.count + 1 < self.capacity
        if length > SHORT:
            copy = allocate(self.arena, LENGTH + length)
            memcpy(copy, &length, LENGTH)
            memcpy(copy + LENGTH, keys.cells[row].text, length)
            self.keys[row].low = <uint64_t>copy
        slot[0] = self.keys[row]
        self.count += 1
        return 0

    cdef int resize(self, size_t capacity) except -1 nogil:
        cdef size_t position, stride = self.stride
        cdef const uint8_t* slot
        self.spare.renew(capacity * stride)
        for position in range(self.capacity):
            slot = self.slots.data + position * stride
            if (<Key*>slot).high:
                move(slot, self.spare.data, capacity, stride, self.seed)
        self.slots.swap(self.spare)
        self.capacity = capacity
        return self.spare.renew(0)

    cdef size_t take_groups(self, size_t* position, Vector* keys) noexcept nogil:
        """Fill `keys`, `hashes` and `states` with the next batch of groups, and count them."""
        cdef size_t row, count = 0, next = position[0], stride = self.stride
        cdef uint8_t* slots = self.slots.data
        cdef const Key* key
        while next < self.capacity and count < BATCH:
            key = <Key*>(slots + next * stride)
            self.states[count] = <uint8_t*>(key + 1)
            count += key.high != 0
            next += 1
        position[0] = next
        for row in range(count):
            key = <Key*>self.states[row] - 1
            self.hashes[row] = hash_of(key, self.seed)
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


cdef inline bint holds(const Key* slot, const Key* key, const Vector* keys,
                       size_t row) noexcept nogil:
    cdef const uint8_t* stored = <uint8_t*>slot.low
    cdef size_t length = keys.lengths[row]
    if slot.high != key.high:
        return False
    if length <= SHORT:
        return slot.low == key.low
    return (load32(stored) == length
            and shared_length(stored + LENGTH, keys.cells[row].text, length) == length)


cdef inline void move(const uint8_t* slot, uint8_t* slots, size_t capacity, size_t stride,
                      uint64_t seed) noexcept nogil:
    cdef size_t word, position = home(hash_of(<Key*>slot, seed), capacity)
    while (<Key*>(slots + position * stride)).high:
        position = position + 1 if position + 1 < capacity else 0
    for word in range(0, stride, 8):
        memcpy(slots + position * stride + word, slot + word, 8)

"""Dates and times as bit fields, from the year down to the microsecond.

They order as integers do, truncate with a mask, and print without arithmetic. A date is its
midnight.

A time is its clock as written. Its offset from UTC lies where a text's length would: 0 if it has
none, and else UTC_OFFSET plus its seconds.
"""

from libc.stdint cimport int32_t, int64_t, uint32_t, uint64_t

cdef enum:
    SECOND = 20
    MINUTE = 26
    HOUR = 32
    DAY = 37
    MONTH = 42
    YEAR = 46
    DAY_SECONDS = 86400
    UTC_OFFSET = DAY_SECONDS
    CYCLE_DAYS = 146097  # in 400 years
    EPOCH = 719468 + CYCLE_DAYS  # days to 1970 from March of the year -400, so none is negative


cdef struct DateTime:
    unsigned year, month, day, hour, minute, second, microsecond


cdef inline int64_t pack_date(int64_t year, int64_t month, int64_t day) noexcept nogil:
    return year << YEAR | month << MONTH | day << DAY


cdef inline int64_t pack_clock(int64_t hour, int64_t minute, int64_t second) noexcept nogil:
    return hour << HOUR | minute << MINUTE | second << SECOND


cdef inline int64_t pack(DateTime m) noexcept nogil:
    return (pack_date(m.year, m.month, m.day) | pack_clock(m.hour, m.minute, m.second)
            | m.microsecond)


cdef inline DateTime unpack(int64_t time) noexcept nogil:
    return DateTime(time >> YEAR, time >> MONTH & 15, time >> DAY & 31, time >> HOUR & 31,
                    time >> MINUTE & 63, time >> SECOND & 63, time & 0xFFFFF)


cdef inline unsigned days_in_month(unsigned year, unsigned month) noexcept nogil:
    if month == 2:
        return 28 + (year % 4 == 0 and (year % 100 != 0 or year % 400 == 0))
    return 30 + ((month + month // 8) & 1)


cdef inline bint is_valid(DateTime m) noexcept nogil:
    return (1 <= m.year <= 9999 and 1 <= m.month <= 12
            and 1 <= m.day <= days_in_month(m.year, m.month)
            and m.hour < 24 and m.minute < 60 and m.second < 60)


cdef inline uint32_t day_number(DateTime m) noexcept nogil:
    """Days since March of the year -400. Years that start in March have their leap day last.

    It and its inverse keep to 32 bits with no sign, which divide quickly and vectorise.
    """
    cdef uint32_t year = m.year + 400 - (m.month < 3), century = year // 100
    cdef uint32_t month = m.month + 9 if m.month < 3 else m.month - 3
    return 1461 * year // 4 - century + century // 4 + (153 * month + 2) // 5 + m.day - 1


cdef inline int64_t date_of(uint32_t day_number) noexcept nogil:
    """Counted in quarters of a day, all centuries are of one length, and so are their years."""
    cdef uint32_t quarters = 4 * day_number + 3, century = quarters // CYCLE_DAYS
    quarters = quarters - century * CYCLE_DAYS | 3
    cdef uint32_t day = quarters % 1461 // 4, month = (5 * day + 2) // 153
    cdef int32_t year = 100 * century + quarters // 1461 + (month > 9)
    return pack_date(max(year - 400, 0), month - 9 if month > 9 else month + 3,
                     day - (153 * month + 2) // 5 + 1)


cdef inline uint32_t second_of_day(DateTime m) noexcept nogil:
    return (m.hour * 60 + m.minute) * 60 + m.second


cdef inline int64_t clock_of(uint32_t second) noexcept nogil:
    cdef uint32_t minute = second // 60, hour = second // 3600
    return pack_clock(hour, minute - 60 * hour, second - 60 * minute)


cdef inline int64_t epoch_days(DateTime m) noexcept nogil:
    """Days since 1970."""
    return <int64_t>day_number(m) - EPOCH


cdef inline int64_t epoch_microseconds(int64_t time) noexcept nogil:
    cdef DateTime m = unpack(time)
    return (epoch_days(m) * DAY_SECONDS + second_of_day(m)) * 1000000 + m.microsecond


cdef inline int64_t from_epoch_microseconds(int64_t microseconds) noexcept nogil:
    """The inverse of `epoch_microseconds`, from the year 0 on."""
    cdef uint64_t total = microseconds + <uint64_t>EPOCH * DAY_SECONDS * 1000000
    cdef uint64_t seconds = total // 1000000
    return date_of(seconds // DAY_SECONDS) | clock_of(seconds % DAY_SECONDS) | total % 1000000


cdef inline int64_t offset_seconds(uint32_t offset) noexcept nogil:
    return <int64_t>offset - UTC_OFFSET if offset else 0


cdef inline int64_t shifted(int64_t time, int64_t seconds) noexcept nogil:
    """A clock that is some seconds later."""
    cdef int64_t minutes = (time >> HOUR & 31) * 60 + (time >> MINUTE & 63) + seconds // 60
    if seconds % 60 or not 0 <= minutes < 24 * 60:
        return from_epoch_microseconds(epoch_microseconds(time) + seconds * 1000000)
    return time & ~((1LL << DAY) - (1LL << MINUTE)) | pack_clock(minutes // 60, minutes % 60, 0)


cdef inline int64_t instant_key(int64_t time, uint32_t offset) noexcept nogil:
    """An integer that is equal for equal instants, and orders them: UTC's clock, and then a bit.

    A time with no offset is ordered as if it were UTC's, and that bit sets it apart.
    """
    return shifted(time, -offset_seconds(offset)) << 1 | 1 if offset else time << 1


cdef inline int64_t from_instant(int64_t microseconds, uint32_t offset) noexcept nogil:
    """The packed clock of an instant, at an offset from UTC or with none."""
    return from_epoch_microseconds(microseconds + offset_seconds(offset) * 1000000)

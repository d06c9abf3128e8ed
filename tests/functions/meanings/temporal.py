from datetime import date, datetime, timedelta

from tests.functions.meanings import DATE, TIME

DELTAS = [timedelta(microseconds=1), timedelta(hours=-30), timedelta(400, 7), timedelta.max]
STEPS = [
    *(timedelta(seconds=seconds) for seconds in (0.25, 1, 90, 420, 900, 5 * 3600, 86_400)),
    *(timedelta(days) for days in (3, 7, 14, 999_999_999)),
]
FORMATS = [
    "%y %m %d %e %j|%H %I %p %M %S %f|%a %A %b %B %u %w|%U %W %V %g%%",
    "%D %T %R %x %X 于%-d.%-m. %-H:%-M:%-S %-I %-j",
    "%z[%Z]",
    "",
]


def floor(time, step):
    origin = datetime(1970, 1, 1 if step % timedelta(7) else 5, tzinfo=time.tzinfo)
    return time - (time - origin) % step


MEANINGS = [
    (TIME.year(), lambda r: date(r.time.year, 1, 1)),
    (TIME.month(), lambda r: r.date.replace(day=1)),
    (TIME.day(), lambda r: r.date),
    (TIME.hour(), lambda r: r.time.replace(minute=0, second=0, microsecond=0)),
    (TIME.minute(), lambda r: r.time.replace(second=0, microsecond=0)),
    (TIME.weekday(), lambda r: r.time.weekday()),
    (TIME.in_zone(None), lambda r: r.time.replace(tzinfo=None)),
    (
        TIME - DATE,
        lambda r: ((t := r.time.replace(tzinfo=None)) - floor(t, timedelta(1))).total_seconds(),
    ),
    *((TIME + delta, lambda r, delta=delta: r.time + delta) for delta in DELTAS),
    *((TIME - delta, lambda r, delta=delta: r.time - delta) for delta in DELTAS),
    *((delta + DATE, lambda r, delta=delta: delta + r.date) for delta in DELTAS),
    *((DATE - delta, lambda r, delta=delta: r.date - delta) for delta in DELTAS),
    *((TIME.floor(step), lambda r, step=step: floor(r.time, step)) for step in STEPS),
    (DATE.floor(timedelta(7)), lambda r: r.date - timedelta(r.date.weekday())),
    *((TIME.strftime(f), lambda r, f=f: r.time.strftime(f)) for f in FORMATS),
    (DATE.strftime(FORMATS[0] + "%z"), lambda r: r.date.strftime(FORMATS[0])),
    # Whether the C library pads an early year depends on the system.
    (TIME.strftime("%FT%T.%f%:z"), lambda r: r.time.isoformat(timespec="microseconds")),
    (TIME.strftime("%G %C"), lambda r: f"{r.time.isocalendar().year:04} {r.time.year // 100:02}"),
    (TIME.strftime("%c"), lambda r: r.time.ctime()),
]

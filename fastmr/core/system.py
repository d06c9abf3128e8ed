"""What fastmr asks of the operating system beyond plain files. platform.h has the rest."""

from __future__ import annotations

import fcntl
import math
import os
import re
import resource
from collections.abc import Sequence
from contextlib import suppress
from functools import cache
from itertools import accumulate
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from subprocess import Popen


def usable_cpus() -> int:
    """The CPUs that this process may run on, within any cgroup's quota."""
    allowed = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count()
    quotas = [*_cgroup_values("", "cpu.max")]
    for quota, period in zip(
        _cgroup_values("cpu", "cpu.cfs_quota_us"), _cgroup_values("cpu", "cpu.cfs_period_us")
    ):
        quotas.append(quota + period)
    shares = [math.ceil(int(q) / int(period)) for q, period in quotas if q.isdigit()]
    return min([allowed or 1, *shares])


def usable_memory() -> int:
    """The machine's memory, within any cgroup's limit and this process's own."""
    limits = [
        *_cgroup_values("", "memory.max"),
        *_cgroup_values("", "memory.high"),  # above which a process is throttled
        *_cgroup_values("memory", "memory.limit_in_bytes"),
    ]
    sizes = [int(limit) for [limit] in limits if limit.isdigit()]
    for kind in (resource.RLIMIT_AS, resource.RLIMIT_DATA):
        if (size := resource.getrlimit(kind)[0]) != resource.RLIM_INFINITY:
            sizes.append(size // 2)  # threads and libraries reserve addresses that they never use
    return min([os.sysconf("SC_PAGE_SIZE") * os.sysconf("SC_PHYS_PAGES"), *sizes])


CGROUP_ROOT = "/sys/fs/cgroup"
CGROUP_LIST = "/proc/self/cgroup"


def _cgroup_values(controller: str, name: str) -> list[list[str]]:
    """A setting of this process's cgroup and of each above it. Version 2 has no controller."""
    folders = _cgroup_folders(CGROUP_ROOT, CGROUP_LIST).get(controller, ())
    return [value.split() for folder in folders if (value := _read(f"{folder}/{name}"))]


@cache
def _cgroup_folders(root: str, memberships: str) -> dict[str, list[str]]:
    """By controller. Limits change while a process lives, but it seldom moves."""
    folders = {}
    for membership in _read(memberships).splitlines():
        _, controllers, path = membership.split(":", 2)
        steps = [step for step in path.split("/") if step]
        for controller in controllers.split(","):
            folders[controller] = [
                *accumulate(steps, "{}/{}".format, initial=f"{root}/{controller}")
            ]
    return folders


def _read(path: str) -> str:
    with suppress(OSError), open(path, "rb", buffering=0) as file:
        return os.fsdecode(file.read())
    return ""


MOUNT_LIST = "/proc/self/mountinfo"
DISK_FOLDERS = ("/var/tmp", "~/.cache", "~", ".")


def temp_folder() -> str:
    """The system's temporary folder or, if that is memory, the first that is on a disk."""
    import tempfile

    in_memory = re.findall(r"(?m)^\d+ \d+ (\d+):(\d+) .* - (?:tmpfs|ramfs) ", _read(MOUNT_LIST))
    devices = {os.makedev(int(major), int(minor)) for major, minor in in_memory}
    for folder in map(os.path.expanduser, (tempfile.gettempdir(), *DISK_FOLDERS)):
        if os.access(folder, os.W_OK | os.X_OK) and os.stat(folder).st_dev not in devices:
            return folder
    return tempfile.gettempdir()


def open_folder(path: str) -> int:
    """A descriptor of a folder, which must not be a link to one."""
    return os.open(path, os.O_RDONLY | os.O_DIRECTORY | os.O_NOFOLLOW)


def try_lock(descriptor: int) -> bool | None:
    """Lock a file or folder until it is closed or this process dies, unless another holds it.

    None means that its file system has no locks.
    """
    try:
        fcntl.flock(descriptor, fcntl.LOCK_EX | fcntl.LOCK_NB)
    except BlockingIOError:
        return False
    except OSError:
        return None
    return True


def duplicate(descriptor: int) -> int:
    """A copy that a child cannot take for a standard stream, even where those are closed."""
    return fcntl.fcntl(descriptor, fcntl.F_DUPFD_CLOEXEC, 3)


def sync(path: str) -> None:
    """Make a file's content, or a folder's list of names, survive a power cut."""
    descriptor = os.open(path, os.O_RDONLY)
    try:
        os.fsync(descriptor)
    finally:
        os.close(descriptor)


def copy_access(old: os.stat_result, path: str) -> None:
    """Give a file another's mode, and its group and owner as far as this user may."""
    with suppress(OSError):
        os.chown(path, -1, old.st_gid)
        os.chown(path, old.st_uid, -1)
    os.chmod(path, old.st_mode & 0o7777)


def start_group(command: Sequence[str], files: Sequence[int]) -> Popen[bytes]:
    """Start a process with no input, which keeps these descriptors under the same numbers.

    In a group of its own, it leaves Ctrl-C to this one, and can be killed with all that it starts.
    """
    import subprocess

    return subprocess.Popen(command, stdin=subprocess.DEVNULL, pass_fds=files, process_group=0)


def kill_group(leader: int) -> None:
    """Kill a process that leads its own group, and all that it started."""
    import signal

    with suppress(ProcessLookupError, PermissionError):
        os.killpg(leader, signal.SIGKILL)

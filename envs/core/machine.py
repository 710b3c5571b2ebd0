"""The cores and the memory that this process may use, which in a container or a cluster's job are not the machine's."""

import math
import os
from collections.abc import Iterator
from pathlib import Path, PurePosixPath

_PROCESS = Path("/proc/self")
_UNLIMITED = ("max", "-1")


def usable_cores() -> int:
    """The cores that can all be kept busy, within the CPU affinity and any quota. A part of a core does not count."""
    allowed = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1
    quotas = [_cpu_quota(group) for group in _control_groups("cpu")]
    return max(1, int(min([allowed, *quotas])))


def usable_memory() -> int:
    """In bytes: the machine's memory, or a container's limit if that is lower."""
    import psutil

    limits = [_memory_limit(group) for group in _control_groups("memory")]
    return int(min([psutil.virtual_memory().total, *limits]))


def _control_groups(controller: str) -> Iterator[Path]:
    """The folders of this process's Linux control groups and of those above them, since the limits of all apply."""
    groups: dict[str, PurePosixPath] = {}
    for line in _read(_PROCESS / "cgroup").splitlines():
        _, controllers, path = line.split(":", 2)
        if not controllers:
            groups["cgroup2"] = PurePosixPath(path)
        elif controller in controllers.split(","):
            groups["cgroup"] = PurePosixPath(path)
    for line in _read(_PROCESS / "mountinfo").splitlines():
        mount, _, file_system = line.partition(" - ")
        root, mount_point = mount.split()[3:5]
        kind = file_system.split()[0]
        options = file_system.split()[-1].split(",")
        has_controller = kind == "cgroup2" or controller in options
        # A container's mount starts at its own group, so the path is taken from the mount's root.
        if kind in groups and has_controller and groups[kind].is_relative_to(root):
            own = groups[kind].relative_to(root)
            yield from (Path(mount_point, group) for group in (own, *own.parents))


def _cpu_quota(group: Path) -> float:
    """In cores. Version 2 of control groups has the quota and its period in one file, and version 1 in two."""
    files = "cpu.max", "cpu.cfs_quota_us", "cpu.cfs_period_us"
    words = [word for name in files for word in _read(group / name).split()]
    if not words or words[0] in _UNLIMITED:
        return math.inf
    return int(words[0]) / int(words[1])


def _memory_limit(group: Path) -> float:
    limit = _read(group / "memory.max") or _read(group / "memory.limit_in_bytes")
    return math.inf if not limit or limit in _UNLIMITED else int(limit)


def _read(file: Path) -> str:
    """Empty where there is no such file, as on other systems and for a controller that is off."""
    try:
        return os.fsdecode(file.read_bytes()).strip()
    except OSError:
        return ""

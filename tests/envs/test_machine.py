"""The cores and the memory that a container or a cluster's job allows."""

import os
from types import SimpleNamespace

import pytest

from bonspiel.envs.core import InputError, check_memory, machine, usable_cores

GB = 2**30


@pytest.fixture
def node(tmp_path, monkeypatch):
    """A machine of 64 cores and 256 GB. The function that this gives writes the process's control groups."""
    monkeypatch.setattr(machine, "_PROCESS", tmp_path)
    monkeypatch.setattr(os, "sched_getaffinity", lambda _: set(range(64)), raising=False)
    monkeypatch.setattr("psutil.virtual_memory", lambda: SimpleNamespace(total=256 * GB))

    def write(files):
        for name, text in files.items():
            (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
            (tmp_path / name).write_text(f"{text}\n".replace("ROOT", str(tmp_path)))

    return write


def test_without_control_groups_the_machine_is_ours(node):
    assert (usable_cores(), machine.usable_memory()) == (64, 256 * GB)


@pytest.mark.skipif(not hasattr(os, "sched_setaffinity"), reason="this system has no CPU affinity")
def test_cores_follow_the_affinity():
    allowed = os.sched_getaffinity(0)
    os.sched_setaffinity(0, {min(allowed)})
    try:
        assert usable_cores() == 1
    finally:
        os.sched_setaffinity(0, allowed)


def test_a_job_is_held_to_the_limits_of_the_groups_above_it(node):
    node(
        {
            "cgroup": "0::/slurm/job/step",
            "mountinfo": "30 23 0:26 / ROOT/fs rw,nosuid shared:4 - cgroup2 cgroup2 rw,nsdelegate",
            "fs/slurm/job/cpu.max": "450000 100000",
            "fs/slurm/job/memory.max": 8 * GB,
            "fs/slurm/job/step/cpu.max": "max 100000",
            "fs/slurm/job/step/memory.max": "max",
            "fs/slurm/other/cpu.max": "100000 100000",
        }
    )
    assert (usable_cores(), machine.usable_memory()) == (4, 8 * GB)
    check_memory("a buffer", 7 * GB)
    with pytest.raises(InputError, match=r"a buffer would need about 9\.0 GB.* 8 GB that this process may use"):
        check_memory("a buffer", 9 * GB)


@pytest.mark.parametrize(("quota", "cores"), [(200_000, 2), (50_000, 1), (-1, 64), (10**8, 64)])
def test_a_container_with_the_older_control_groups(node, quota, cores):
    node(
        {
            "cgroup": "5:memory:/docker/abc\n4:cpuset:/\n3:cpu,cpuacct:/docker/abc\n0::/",
            "mountinfo": "40 36 0:33 /docker/abc ROOT/cpu ro - cgroup cgroup rw,cpu,cpuacct\n"
            "41 36 0:34 /docker/abc ROOT/memory ro - cgroup cgroup rw,memory",
            "cpu/cpu.cfs_quota_us": quota,
            "cpu/cpu.cfs_period_us": 100_000,
            "memory/memory.limit_in_bytes": 2 * GB,
        }
    )
    assert (usable_cores(), machine.usable_memory()) == (cores, 2 * GB)

"""A program that follows the manual of the last release keeps working."""

import tarfile

import pytest
from helpers import DATA
from samples import programs_in, run_program, todays_programs

MANUAL = "manual-7d04305/"


def released_programs():
    """pytest lists its tests before it has any fixture, so this reads the archive of `stored` itself."""
    programs = {}
    with tarfile.open(DATA / "stored-7d04305.tar.xz") as archive:
        for member in archive:
            _, _, page = member.name.partition(MANUAL)
            if page.endswith(".md"):
                programs |= programs_in(page, archive.extractfile(member).read().decode())
    return programs


RELEASED = released_programs()
TODAYS = list(todays_programs().values())
# The others are still in the manual, word for word, and run with it.
CHANGED = [name for name, samples in RELEASED.items() if samples not in TODAYS]


def test_the_released_manual_is_read():
    assert {"README.md", "README.md:48", "docs/tutorial.md", "docs/games/curling.md"} <= set(RELEASED)


@pytest.mark.slow
@pytest.mark.usefixtures("passing_registrations", "quick_reports", "few_random_starts")
@pytest.mark.parametrize("name", CHANGED)
def test_its_samples_run(name, tmp_path, monkeypatch):
    run_program(RELEASED[name], tmp_path, monkeypatch)

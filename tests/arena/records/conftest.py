import pytest

from bonspiel.arena import read_records


@pytest.fixture
def read(tmp_path):
    def read(name, text, game=None, **options):
        (tmp_path / name).write_bytes(text if isinstance(text, bytes) else text.encode())
        return read_records(tmp_path / name, game, **options)

    return read

"""No search changes its play by accident."""

import pytest
from helpers import ROOT
from signatures import CASES, signature

RECORDED = (ROOT / "benchmarks" / "signatures.txt").read_text().splitlines()


@pytest.mark.parametrize("name", CASES)
def test_a_search_keeps_its_signature(name):
    assert signature(name) in RECORDED

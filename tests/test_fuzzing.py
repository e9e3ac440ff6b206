"""A few seeded cases for each parser. Long runs are described in fuzzing.py."""

import pytest

from fuzzing import PARSERS, run_case


@pytest.mark.parametrize("parser", PARSERS)
def test_damaged_input_is_read_or_refused(parser, tmp_path):
    case = PARSERS[parser](tmp_path)
    for seed in range(60):
        run_case(case, seed)

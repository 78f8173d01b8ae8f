"""tests/surface.txt is what Spindle has promised to programs."""

import pytest

from tools.surface import broken, pinned, surface


@pytest.fixture(scope="module")
def now(isolated_home):
    return surface()


def test_no_public_name_flag_tool_or_flow_parameter_has_changed(now):
    if breaks := broken(pinned(), now):
        advice = "This is a break: programs rely on these lines of tests/surface.txt. Keep the old."
        pytest.fail("\n".join([advice, *breaks]), pytrace=False)


def test_what_is_new_in_public_is_recorded(now):
    if added := sorted(set(now) - set(pinned())):
        advice = "If these are to be promised for good, run `python -m tools.surface` and commit."
        pytest.fail("\n".join([advice, *added]), pytrace=False)


@pytest.mark.parametrize(
    ("now", "is_a_break"),
    [
        (["tool get id: string required", "tool get deep: boolean = False"], False),
        (["tool get id: string required", "tool put id: string required"], False),
        (["tool get id: string required", "tool get deep: boolean required"], True),
        (["tool get key: string required"], True),
        ([], True),
    ],
)
def test_a_break_is_told_from_an_addition(now, is_a_break):
    assert bool(broken(["tool get id: string required"], now)) == is_a_break

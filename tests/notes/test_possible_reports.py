"""A task that was finished in other words is never shown as plainly open."""

from functools import partial

import pytest

from spindle import Memory
from spindle.language.completion import CLOSING_THRESHOLD
from spindle.language.search_terms import task_terms
from spindle.notes.router import OpenTask, closing_likelihoods
from spindle.store.edges import REVIEW_THRESHOLD

TASK = "I need to get the Heron's bilge pump looked at."
REPORT = "The Heron's bilge stayed dry all night, and the new pump cost £80."
LATER_REPORT = "The yard signed off the Heron's bilge pump this morning."


def likelihood(task, turn, role="user"):
    return closing_likelihoods(turn, [OpenTask("id", task)], role).get("id", 0)


@pytest.fixture
def reported(timed, clock):
    """An open task, and a turn that reports it in other words."""
    [task] = timed.observe(TASK).items
    clock.advance(days=3)
    return task, timed.observe(REPORT).items[0]


@pytest.mark.parametrize(
    ("task", "turn"),
    [
        (TASK, REPORT),
        (TASK, f"We sail at six. Bring a coat. It may be wet. Lunch is on me. {REPORT} Thanks."),
        ("Mình phải xin giấy phép rời cảng cho tàu Hải Âu", "Cảng vụ cấp phép cho Hải Âu rồi nhé"),
        ("Minh phai xin giay phep roi cang cho tau Hai Au", "Cang vu cap phep cho Hai Au roi nhe"),
    ],
)
def test_a_report_by_its_result_raises_a_doubt_and_closes_nothing(task, turn):
    assert REVIEW_THRESHOLD <= likelihood(task, turn) < CLOSING_THRESHOLD


@pytest.mark.parametrize(
    ("task", "turn"),
    [
        (TASK, "How much does a bilge pump for the Heron cost?"),
        (TASK, "The Heron's bilge pump is still rattling, I'll ring the yard tomorrow."),
        (TASK, "We had a lovely lunch, and it was all paid for."),
        (TASK, f'Translate this: "{REPORT}"'),
        ("Mình phải xin giấy phép rời cảng cho tàu Hải Âu", "Giấy phép của Hải Âu vẫn chưa có"),
        ("Speaking of boats, I actually need to buy rope.", "Speaking of tea, I actually had two."),
    ],
)
def test_a_mention_or_another_subject_raises_none(task, turn):
    assert likelihood(task, turn) < REVIEW_THRESHOLD


def test_a_tools_output_raises_none():
    assert likelihood(TASK, REPORT, "tool") == 0


@pytest.mark.parametrize(
    ("task", "turn"),
    [
        (
            "Bằng lái của anh tháng sau hết hạn, phải lo đi đổi thôi.",
            "Đối chiếu với Maersk xong xuôi, lòi ra họ tính trùng một khoản và đã trừ lại.",
        ),
        (
            "Tủ đông hết lạnh, kem chảy tùm lum, chị phải gọi bảo hành.",
            "Anh Tuấn tự hỏi được giá thép hộp rồi, bảo mình khỏi gọi.",
        ),
        (
            "Hồ sơ thanh toán đợt 4 hạn nộp 25, tôi phải lo phần khối lượng",
            "Khối lượng đợt 4 bóc xong bê tông với ván khuôn, thép mới được 2 tầng",
        ),
    ],
)
def test_a_report_of_other_work_or_of_a_part_closes_nothing(task, turn):
    assert likelihood(task, turn) < CLOSING_THRESHOLD


def test_a_word_that_frames_a_task_only_without_its_diacritics_is_a_term():
    assert task_terms("nhắc mình gửi thư vào thứ hai") >= {"gui", "thu"}
    assert "thu" not in task_terms("nhắc mình gọi Lan vào thứ hai")


def test_the_task_names_its_report_before_and_after_a_night(timed, reported):
    task, report = reported
    for _ in range(2):
        [listed] = timed.items("task", "active")
        assert (listed.id, listed.may_be_closed_by) == (task.id, report.id)
        timed.sleep()


@pytest.mark.parametrize("question", [None, "what is for dinner?", "is the bilge pump working?"])
def test_a_context_quotes_the_report_beside_the_task(timed, reported, question):
    _, report = reported
    [line] = [each for each in timed.context(question).text.splitlines() if TASK in each]
    assert f'(may be finished by [{report.id}] {report.at:%Y-%m-%d} "{REPORT}")' in line


def test_a_stated_task_keeps_its_report_after_that_has_faded(timed, clock, live):
    timed.observe("TODO: get the Heron's bilge pump looked at")
    clock.advance(days=1)
    report = timed.observe(REPORT).items[0]
    live(400)
    assert timed.get(report.id).faded
    assert REPORT in timed.context().text


def test_a_context_of_an_earlier_day_knows_no_report(timed, reported):
    task, _ = reported
    text = timed.context("bilge pump", as_of=task.at).text
    assert TASK in text
    assert "may be finished" not in text


def test_a_report_does_not_keep_an_inferred_task_in_prompts(timed, clock):
    timed.observe(TASK)
    clock.advance(days=15)
    timed.observe(REPORT)
    clock.advance(days=10)
    assert "# Open tasks" not in timed.context().text


def test_memory_md_marks_the_task_and_imports_unchanged(timed, reported, tmp_path):
    _, report = reported
    timed.export(page := tmp_path / "MEMORY.md")
    [line] = [each for each in page.read_text("utf-8").splitlines() if "looked at" in each]
    assert f"may be finished: `spindle show {report.id}`" in line
    before = timed.items()
    timed.import_from(page)
    assert timed.items() == before


@pytest.mark.parametrize(("yes", "status"), [(True, "done"), (False, "active")])
def test_settling_ends_the_doubt(timed, reported, yes, status):
    task, _ = reported
    [doubt] = timed.review()
    timed.settle(doubt.id, yes)
    settled = timed.get(task.id)
    assert (settled.status, settled.may_be_closed_by) == (status, None)


@pytest.mark.parametrize("remove", [Memory.forget, partial(Memory.update, status="archived")])
def test_a_report_that_is_archived_or_forgotten_is_not_shown(timed, reported, remove):
    task, report = reported
    remove(timed, report.id)
    assert timed.get(task.id).may_be_closed_by is None
    assert REPORT not in timed.context().text


def test_a_tasks_reports_are_asked_about_one_at_a_time(timed, reported):
    task, report = reported
    other = timed.observe(LATER_REPORT).items[0]
    asked = []
    while doubts := [each for each in timed.review() if each.kind == "done"]:
        [doubt] = doubts
        assert doubt.later.id == timed.get(task.id).may_be_closed_by
        assert timed.context().text.count(" finish [") == 1
        asked.append(doubt.later.id)
        timed.settle(doubt.id, False)
    assert sorted(asked) == sorted([report.id, other.id])

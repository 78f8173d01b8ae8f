"""Tasks close as people close them."""

from pathlib import Path

import pytest

from spindle import Memory
from spindle.language.completion import CLOSING_THRESHOLD
from spindle.language.normalise import unaccented
from spindle.notes.router import OpenTask, closing_likelihoods
from spindle.store.edges import REVIEW_THRESHOLD

LINES = (Path(__file__).parent / "completions.txt").read_text("utf-8").splitlines()
PAIRS = [line.split(" | ") for line in LINES if not line.startswith("#")]


def likelihood(task, turn):
    role = "assistant" if turn.startswith("A: ") else "user"
    return closing_likelihoods(turn.removeprefix("A: "), [OpenTask("id", task)], role).get("id", 0)


def links(memory, item):
    return {(step.relation, step.id) for step in memory.get(item.id).links}


def open_texts(memory):
    return [task.text for task in memory.items("task", "active")]


def test_a_report_closes_its_task_and_nothing_else_does():
    wrong = [
        pair for pair in PAIRS if (likelihood(*pair[:2]) >= CLOSING_THRESHOLD) != (pair[2] == "yes")
    ]
    assert wrong == []


def test_a_report_of_what_a_tasks_pronoun_may_stand_for_is_a_doubt():
    task = "The office lease ends in May, so I need to renew it"
    assert 0.5 <= likelihood(task, "renewed the office lease") < CLOSING_THRESHOLD
    assert likelihood(task, "renewed the gym membership") == 0
    task = "My laptop charger broke, so I need to replace it"
    assert likelihood(task, "replaced my laptop") < CLOSING_THRESHOLD


def test_without_accents_most_reports_still_close_and_none_wrongly():
    bare = [[*map(unaccented, pair)] for pair in PAIRS if not pair[0].isascii()]
    closed = [label for task, turn, label in bare if likelihood(task, turn) >= CLOSING_THRESHOLD]
    assert "no" not in closed
    assert len(closed) >= 0.85 * sum(label == "yes" for *_, label in bare)


def test_what_is_no_report_is_seldom_put_to_the_user():
    others = [likelihood(task, turn) for task, turn, label in PAIRS if label == "no"]
    assert sum(each >= REVIEW_THRESHOLD for each in others) <= 0.1 * len(others)


@pytest.mark.parametrize(
    ("task", "report", "role"),
    [
        ("TODO: repaint the Heron", "repainted the Heron", "user"),
        ("TODO: repaint the Heron", "I've repainted the Heron.", "assistant"),
        ("TODO: repaint the Heron", "never mind the Heron repaint", "user"),
        ("TODO: repaint the Heron", "forget about repainting the Heron", "user"),
        ("cần trét lại mạn thuyền", "trét mạn thuyền xong rồi", "user"),
        ("nhớ mua dây neo", "mua day neo roi nhe", "user"),
    ],
)
def test_a_turn_closes_a_task_at_once_and_says_so(timed, task, report, role):
    [opened] = timed.observe(task).items
    timed.observe("TODO: order new ropes")
    turn = timed.observe(report, role)
    stored, closed = turn.items
    assert (closed.id, closed.status) == (opened.id, "done")
    assert f"Closed {opened.id}" in turn.outcome
    assert ("closes", stored.id) in links(timed, opened)
    assert [item.status for item in turn.context.items if item.id == opened.id] in ([], ["done"])
    with Memory(timed.store) as other:
        assert open_texts(other) == ["TODO: order new ropes"]


def test_a_task_is_crossed_off_the_list_by_its_object(timed):
    timed.observe("TODO: bleed the fuel line")
    timed.observe("cross the fuel line off my list")
    assert open_texts(timed) == []


def test_a_tool_closes_nothing(timed):
    timed.observe("TODO: repaint the Heron")
    assert timed.observe("Repainted the Heron.", "tool").outcome is None
    timed.sleep()
    assert open_texts(timed) == ["TODO: repaint the Heron"]


def test_a_report_from_before_the_task_closes_nothing(timed, clock):
    earlier = clock()
    clock.advance(days=3)
    timed.observe("TODO: repaint the Heron")
    timed.observe("repainted the Heron", at=earlier)
    assert open_texts(timed) == ["TODO: repaint the Heron"]


def test_one_persons_report_leaves_anothers_own_task_open(timed):
    timed.observe("I need to renew my passport", author="Lan")
    timed.observe("renewed my passport", author="Minh")
    assert len(open_texts(timed)) == 1
    timed.observe("renewed my passport", author="Lan")
    assert open_texts(timed) == []


def test_a_report_that_fits_two_tasks_closes_neither_and_doubts_both(timed):
    tasks = [timed.observe(f"TODO: email Dana about the {x}").items[0] for x in ("lease", "audit")]
    [report] = timed.observe("emailed Dana").items
    timed.sleep()
    assert len(open_texts(timed)) == 2
    assert links(timed, report) >= {("may_close", task.id) for task in tasks}


def test_a_task_that_was_said_twice_closes_once_for_all(timed):
    timed.observe("TODO: book the ferry")
    timed.observe("I still need to book the ferry")
    timed.observe("booked the ferry")
    assert open_texts(timed) == []


@pytest.mark.parametrize("store_report", [Memory.observe, Memory.remember])
@pytest.mark.long
def test_a_reopened_task_is_not_closed_again_by_the_same_report(timed, store_report):
    [task] = timed.observe("TODO: repaint the Heron").items
    store_report(timed, "Finished repainting the Heron.")
    timed.sleep()
    assert timed.get(task.id).status == "done"
    timed.update(task.id, status="active")
    timed.sleep()
    assert timed.get(task.id).status == "active"
    assert "closes" not in dict(links(timed, task))
    timed.observe("repainted the Heron")
    assert timed.get(task.id).status == "done"


def test_a_task_that_is_reopened_before_the_night_stays_open(timed):
    [task] = timed.observe("TODO: repaint the Heron").items
    timed.observe("Finished repainting the Heron.")
    timed.update(task.id, status="active")
    timed.sleep()
    assert timed.get(task.id).status == "active"


@pytest.mark.long
def test_a_night_closes_by_a_note_and_undo_reopens_for_good(timed):
    task = timed.remember("TODO: repaint the Heron")
    note = timed.remember("repainted the Heron")
    assert timed.sleep().counts["closed"] == 1
    assert ("closes", note.id) in links(timed, task)
    timed.undo()
    timed.sleep()
    assert timed.get(task.id).status == "active"
    assert not {"closes", "may_close"} & dict(links(timed, task)).keys()


def test_one_line_of_an_imported_file_does_not_close_another(timed, tmp_path):
    file = tmp_path / "MEMORY.md"
    file.write_text("- [ ] write tests\n- Wrote tests for the parser\n")
    timed.import_from(file)
    timed.sleep()
    assert len(open_texts(timed)) == 1


def test_a_night_leaves_a_pair_that_the_user_has_told_apart(timed):
    task = timed.remember("TODO: repaint the Heron")
    timed.remember("repainted the Heron", links=[("distinct_from", task.id)])
    assert timed.sleep().counts["closed"] == 0


@pytest.mark.parametrize(
    ("order", "reply", "is_left"),
    [
        ("make sure to update the lock file", "Regenerated it, and added two pins.", False),
        ("we need to add a retry to the uploader", "Done. It tries three times.", False),
        ("don't forget to update the lock file", "Lock file regenerated.", False),
        ("we need to hide the banner on phones", "The banner is hidden below 640px.", False),
        ("dat bao thuc 6h15 sang mai", "Đã đặt báo thức 6:15 sáng mai.", False),
        ("we need to migrate to Postgres", "Postgres suits this. Here is the plan: dump it.", True),
        ("nhớ thêm ngày vào tiêu đề nhé", "Đã thêm rồi nhé.", False),
        ("we need to add a retry to the uploader", "Noted, I added it to your list.", True),
        ("we need to add a retry to the uploader", "I will do that after the release.", True),
        ("we need to add a retry to the uploader", "I checked the code, and it has none.", True),
        ("we need to add a retry to the uploader next week", "I fixed the typo.", True),
        ("I need to scale this stew up for 12 people", "For 12: 3 kg of beef, 6 onions.", False),
        ("I need to scale this stew up for 12 people", "For 12: is that all adults?", True),
        ("I need to scale this stew up for 12 people", "For 12: I can not read the recipe.", True),
        ("I need to scale this stew up for 12 people", "Weather: 12 degrees and dry.", True),
        ("I need to take this coat to the tailor", "Tailor: Mill Lane has a good one.", True),
        ("I need to fix this tap", "The tap: a worn washer, most likely.", True),
        ("I need to renew my passport", "You can do that online at the passport office.", True),
        ("phải bỏ mấy hàm không dùng đi", "Đã xoá 4 hàm không dùng.", False),
        ("cần sửa mái nhà", "Mình đã viết vài gợi ý về mái nhà.", True),
        ("phai bo may ham khong dung di", "Da xoa 4 ham khong dung.", False),
        ("phải bỏ mấy hàm không dùng đi", "Đã tìm thấy 4 hàm không dùng.", True),
        ("phải bỏ mấy hàm không dùng đi", "Mình chưa xoá hàm không dùng.", True),
        ("phải bỏ mấy hàm không dùng đi", "Đã xoá hàm không được.", True),
        ("don't forget to buy stamps", "Done.", True),
        ("we need to paint the bedroom", "I prepared a palette for the bedroom.", True),
        ("we need to fix the fence", "I made a list of materials.", True),
        ("we need to fix the fence", "Panels are £30 each now.", True),
        ("we need to submit the claim", "Here is the claim, ready to go.", True),
        ("we need to send the lease to Lan", "I fixed two typos in it.", True),
        ("we need to clean the gutters", "It is autumn now.", True),
        ("we need to fix this bug", "It crashes on an empty file.", True),
        ("we need to add rate limiting", "Per user or per IP?", True),
        ("cần sửa máy không chạy", "Giờ máy không chạy là do pin", True),
        ("I need to write the annual report", "Last year's ran to 40 pages.", True),
        ("I need to write a toast for Lan", '"To Lan, who never ran aground."', False),
        ("I need to split the bill of 141 three ways", "47 each.", False),
        ("we need to bump the timeout to 30s", "Timeout is 30s in config.yaml.", False),
        ("don't forget to handle the null case", "A null user returns 404.", False),
        ("nhớ chèn logo vào góc phải", "Logo nằm ở góc phải rồi nhé.", False),
        ("nhớ format lại code nhé", "Đã chạy prettier cho cả thư mục.", False),
        ("TODO: add a retry to the uploader", "I fixed the typo.", True),
        ("don't forget to close the socket", "It's in a finally block now.", False),
        ("have to make this notice friendlier", '"Welcome aboard. Mind the step."', False),
        ("I need to fix this formula", "=SUM(B2:B20)", False),
        ("need to sort these names", "Ana, Ben, Cleo, Dev.", False),
        ("don't forget to add my phone number", "Your number is under the date.", False),
        ("don't forget to add rope to that packing list", "Rope is on the packing list.", False),
        ("need to change the date on the sign to the 9th", "The sign now says the 9th.", False),
        ("cần thêm cột tuổi vào danh sách lớp", "Đã thêm cột Tuổi vào danh sách lớp.", False),
        ("I should sell my old canoe", '"Canoe for sale, two paddles, 300."', True),
        ("gotta cancel this gym membership", "Most gyms ask for a month's notice.", True),
        ("remember to invite Sam", '"Sam, come for dinner on Friday?"', True),
        ("I need to print this document", "The printer is offline now.", True),
        ("don't forget to charge the drill", "The drill takes an hour.", True),
        ("we need to get the lease signed", "The lease is with legal now.", True),
        ("we need to upgrade to Python 3.13", "3.13 drops several old modules.", True),
        ("we need to update the logo", "The agency is closed for the summer.", True),
        ("đừng quên tắt bếp", "Đã rõ.", True),
    ],
)
@pytest.mark.long
def test_an_order_that_is_carried_out_at_once_leaves_no_task(timed, order, reply, is_left):
    assert timed.observe(order, conversation="c").items[0].kind == "task"
    timed.observe("exit code 0", "tool", conversation="c")
    timed.observe(reply, "assistant", conversation="c")
    assert open_texts(timed) == ([order] if is_left else [])


def test_a_reply_in_another_conversation_carries_out_no_order(timed):
    timed.observe("we need to add a retry to the uploader", conversation="c1")
    timed.observe("Done.", "assistant", conversation="c2")
    assert len(open_texts(timed)) == 1


def test_never_mind_drops_only_the_task_that_was_just_opened(timed):
    timed.observe("TODO: order new ropes")
    timed.observe("TODO: repaint the Heron")
    timed.observe("actually, never mind")
    timed.observe("never mind")
    assert open_texts(timed) == ["TODO: order new ropes"]


def test_never_mind_in_answer_to_a_question_drops_nothing(timed):
    timed.observe("TODO: repaint the Heron")
    timed.observe("Shall I set a date for it?", "assistant")
    timed.observe("never mind")
    assert open_texts(timed) == ["TODO: repaint the Heron"]


@pytest.mark.parametrize(
    "turn",
    [
        "I need to update the price from $40 to $45.",
        "I need to update the attendees. Please add 'Lan' to the list.",
        "I need to take the second risk out of the proposal.",
        "I need to write an email to the crew to explain the new rota.",
        "I need to move my 2pm with the surveyor to Thursday.",
        "I need to log 7,200 steps for today.",
        "I need them to review the attached plan by Friday.",
        "I need to tell the crew in this email that the berth has changed.",
        "Please draft a note to the crew about the crane being out on Tuesday.",
        "anh cần em bỏ dòng cuối khỏi báo cáo",
    ],
)
@pytest.mark.long
def test_an_edit_to_a_draft_is_no_task(timed, turn):
    timed.observe(turn)
    assert open_texts(timed) == []


@pytest.mark.parametrize(
    ("turn", "conversation", "minutes", "is_task"),
    [
        ("We need to repaint the Heron.", "minutes", 1, False),
        ("Lan will order the ropes by Friday.", "minutes", 1, False),
        ("We need to repaint the Heron.", "another", 1, True),
        ("We need to repaint the Heron.", "minutes", 60, True),
        ("By the way, we need to repaint the Heron.", "minutes", 1, True),
        ("I need to buy stamps.", "minutes", 1, True),
        ("TODO: repaint the Heron", "minutes", 1, True),
    ],
)
@pytest.mark.long
def test_what_is_dictated_is_no_task(timed, clock, turn, conversation, minutes, is_task):
    timed.observe("Let's take the minutes of the crew meeting.", conversation="minutes")
    timed.observe("Go ahead.", "assistant", conversation="minutes")
    clock.advance(minutes=minutes)
    timed.observe(turn, conversation=conversation)
    assert open_texts(timed) == ([turn] if is_task else [])


@pytest.mark.parametrize(
    ("turn", "is_task"),
    [
        ("translate into Spanish - I have to renew my passport by Friday", False),
        ("I need to send the report by Friday. Translate that into Japanese.", False),
        ("make this more formal. I need to reschedule our meeting on Friday.", False),
        ("Draft a message to Tom saying I need to cancel the booking tomorrow", False),
        ("put this on the slide: Next steps: hire two engineers", False),
        ("soạn email cho khách. Bên em sẽ gửi hợp đồng trước thứ sáu.", False),
        ("Draft a message to Tom. By the way, I need to renew my passport.", True),
        ("Summarise the lease. I need to sign the lease by Friday.", True),
        ("draft a reply to Tom. TODO: send the invoice", True),
    ],
)
@pytest.mark.long
def test_a_text_given_to_be_written_or_translated_holds_no_task(timed, turn, is_task):
    timed.observe(turn)
    assert bool(open_texts(timed)) == is_task


@pytest.mark.parametrize(
    "turn",
    [
        "I should sell my old canoe",
        "we'll need to reseal the deck",
        "I keep forgetting to cancel the trial",
        "I need to have the chimney swept",
        "need to choose a surveyor",
        "the van needs an oil change",
        "on my plate this week: the harbour survey",
        "dont forget: transfer the mooring to Lan",
        "need to fix the bug in the calendar widget",
        "mình nên bán cái thuyền cũ",
    ],
)
@pytest.mark.long
def test_a_plain_statement_of_a_to_do_opens_a_task(timed, turn):
    timed.observe(turn)
    assert len(open_texts(timed)) == 1


def is_inferred(memory, item):
    with memory._retriever.live_index.view() as index:
        return index.states.of(item.id).inferred


def test_a_task_is_inferred_unless_the_user_called_it_one(timed):
    called = [
        *timed.observe("remind me to call Lan").items,
        *timed.observe("nhắc mình mua dây neo").items,
        *timed.observe("TODO:\n- repaint the Heron\n- order new ropes").items,
        *timed.observe("/remember I need to pay the mooring fee").items,
        timed.remember("oil the winch", kind="task"),
    ]
    assert not any(is_inferred(timed, item) for item in called)
    assert is_inferred(timed, timed.observe("I need to book the ferry").items[0])


@pytest.mark.parametrize("touch", [lambda m, id: m.update(id, pinned=True), Memory.confirm])
def test_a_task_that_the_user_has_touched_is_no_longer_inferred(timed, touch):
    [task] = timed.observe("I need to book the ferry").items
    touch(timed, task.id)
    assert not is_inferred(timed, task)


@pytest.mark.parametrize(
    "turn",
    [
        "the gutter clean cancelled on us, have to find someone else",
        "booked the gutter clean but they never showed up",
    ],
)
def test_being_let_down_closes_nothing(turn):
    tasks = [OpenTask("a", "I need to get the gutters cleaned")]
    assert closing_likelihoods(turn, tasks).get("a", 0) < CLOSING_THRESHOLD
    assert closing_likelihoods("got the gutters cleaned", tasks)["a"] >= CLOSING_THRESHOLD

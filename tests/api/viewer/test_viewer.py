"""The viewer's main jobs, in headless Chromium, against a real server and store."""

from datetime import UTC, datetime
from pathlib import Path
from types import SimpleNamespace
from urllib.parse import urlencode

import pytest
from playwright.sync_api import expect

from spindle.errors import NotFound
from spindle.scheduler import lockfile
from tests.recall.test_in_force import decree

pytestmark = pytest.mark.slow

FERRY = Path(__file__).parents[3] / "examples" / "ferry"
MARKUP = "<img src=x onerror=alert(1)></script><b>bold</b>"
OLD_BUDGET = "The Kingfisher's fuel budget is 400 litres a week"
NEW_BUDGET = "The Kingfisher's fuel budget is now 450 litres a week"
OLD_HOURS = "The ticket office opens at 5:30 at Pine Point"
NEW_HOURS = "Tickets are sold from 6:00 at the Pine Point office"


@pytest.fixture
def visit(page, url, service, memory):
    """Follows a sign-in link to a place in the test's scope."""

    def follow(**place):
        code = service.tokens.new_sign_in_code()
        page.goto(f"{url}#{urlencode({'code': code, 'scope': memory.scope} | place)}")
        expect(page.locator("#app")).to_be_visible()
        idle(page)

    return follow


def idle(page):
    expect(page.locator(":not(button)[aria-busy=true]")).to_have_count(0)


def press(page, name, outcome=None):
    """Click a button once the page is at rest, and wait for the notice of what it did."""
    idle(page)
    page.get_by_role("button", name=name, exact=True).last.click()
    if outcome:
        expect(page.locator("#notice")).to_contain_text(outcome)
        idle(page)


def listed(page):
    return page.locator("#results .row .excerpt")


def test_a_link_signs_in_once_and_leaves_no_code_in_the_address(page, url, service, memory):
    memory.remember("Lan prefers the morning shift")
    link = f"{url}#code={service.tokens.new_sign_in_code()}"
    page.goto(link)
    page.select_option("#scope", memory.scope)
    expect(listed(page)).to_have_text(["Lan prefers the morning shift"])
    assert "code" not in page.url
    expect(page.locator("#prefect")).to_be_hidden()
    page.reload()
    expect(listed(page)).to_have_count(1)

    press(page, "Sign out")
    assert "Lan" not in page.content()
    page.goto(link)
    expect(page.locator("#sign-in")).to_contain_text("This link was used before")
    page.fill("#token", "mật khẩu")
    press(page, "Sign in")
    expect(page.locator("#sign-in")).to_contain_text("The token is unknown")


def test_search_shows_evidence_and_leads_to_the_graph(page, visit, memory, monkeypatch):
    serve = SimpleNamespace(ui="http://127.0.0.1:4200")
    monkeypatch.setattr(lockfile, "running_server", lambda store: serve)
    memory.ingest(*(FERRY / n for n in ("timetable.md", "workshop.pdf", "noi-quy-ben-pha.md")))
    visit()
    expect(page.locator("#prefect")).to_have_attribute("href", serve.ui)
    page.fill("#question", "tre em co phai mua ve khong")
    press(page, "Search")
    expect(page.locator(".row").first.locator(".name mark")).to_have_text(["Mua", "vé"])

    page.fill("#question", "Who does the repairs for the night crossing?")
    press(page, "Search")
    first, second = page.locator(".row").nth(0), page.locator(".row").nth(1)
    expect(first).to_contain_text("matches by night, crossing")
    expect(second).to_contain_text("ferry/workshop.pdf, page 3")
    expect(second.locator(".path")).to_have_text(
        "Night crossing mentions → Kingfisher ← about this"
    )
    assert {gauge.of for gauge in memory.stats().gauges} == {0}  # looking is no use

    page.click("text=Show in the graph")
    graph = page.frame_locator("iframe")
    graph.locator(".hit").nth(1).click()
    graph.get_by_text("Open in the viewer").click()
    expect(page.locator("#memory .text")).to_contain_text("Red Crane Shipyard")
    reads_storage = "() => { try { return localStorage.length; } catch (e) { return e.name; } }"
    assert page.frames[1].evaluate(reads_storage) == "SecurityError"


def test_an_amended_article_links_to_the_passage_that_amends_it(page, visit, memory, write):
    change = "2. Bãi bỏ khoản 3 Điều 1 của Nghị định số 38/2022/NĐ-CP."
    memory.ingest(write("old.md", decree(38, 2022, "20.000")))
    memory.ingest(write("new.md", decree(93, 2025, "30.000", change, "Về vận tải")))
    amended = "amended by 93/2025/NĐ-CP"
    visit(view="browse")
    expect(page.locator("#results .badge")).to_have_text([amended])
    page.locator("#results .row", has_text="20.000").click()
    expect(page.locator("#memory .badge")).to_have_text([amended])
    page.locator("#memory").get_by_role("link", name=f"{amended} from 2025-07-01").click()
    expect(page.locator("#memory .text")).to_contain_text(change)
    expect(page.locator("#memory .badge")).to_have_count(0)


def test_browsing_by_kind_tag_source_and_time(page, visit, memory, write):
    rows = [{"id": number, "text": f"Berth {number} is dredged"} for number in range(55)]
    memory.ingest(berths := write("berths.jsonl", rows))
    # This is 1 March in the server's zone.
    memory.remember("Sơn lại phà", tags="sửa chữa", at=datetime(2020, 2, 29, 18, tzinfo=UTC))
    memory.remember("Order a cable", kind="task", at=datetime(2020, 3, 2, tzinfo=UTC))
    visit(view="browse")
    expect(listed(page)).to_have_count(50)
    page.click("text=Next")
    expect(listed(page)).to_have_count(7)

    page.select_option("#filter-kind", "task")
    expect(listed(page)).to_have_text(["Order a cable"])
    page.go_back()
    expect(page.locator("#filter-kind")).to_have_value("")
    page.select_option("#filter-tag", "sửa chữa")
    expect(listed(page)).to_have_text(["Sơn lại phà"])
    page.select_option("#filter-tag", "")
    page.select_option("#filter-source", str(berths))
    expect(listed(page).first).to_have_text("Berth 0 is dredged")
    page.select_option("#filter-source", "")
    page.fill("#filter-to", "2020-03-01")
    expect(listed(page)).to_have_text(["Sơn lại phà"])
    expect(page.locator(".byline")).to_contain_text("1 Mar 2020")
    page.fill("#filter-from", "2020-03-02")
    page.fill("#filter-to", "2020-03-02")
    expect(listed(page)).to_have_text(["Order a cable"])


def test_a_memory_is_pinned_closed_archived_corrected_and_forgotten(page, visit, memory):
    task = memory.remember("Đặt mua dây cáp cho phà Heron", kind="task")
    visit(view="browse", memory=task.id)
    press(page, "Pin", "Pinned")
    press(page, "Close task", "Closed")
    assert (memory.get(task.id).pinned, memory.get(task.id).status) == (True, "done")
    press(page, "Archive", "Archived")
    assert memory.get(task.id).status == "archived"
    press(page, "Restore", "Restored")
    assert memory.get(task.id).status == "done"
    press(page, "Reopen", "Reopened")

    press(page, "Correct")
    page.fill("textarea", "\u200b")
    press(page, "Save", "The text is empty")
    page.fill("textarea", corrected := "Đặt mua hai dây cáp cho phà Heron")
    press(page, "Save", "Corrected")
    assert [item.text for item in memory.history(task.id)] == [task.text, corrected]
    expect(page.locator(".history .excerpt")).to_have_text([corrected, task.text])
    page.locator(".links").get_by_text(task.text).click()
    expect(page.locator("#memory .top")).to_contain_text("superseded")
    page.go_back()
    expect(page.locator("#memory .text")).to_have_text(corrected)

    press(page, "Forget")
    press(page, "Cancel")
    assert len(memory.items()) == 2
    press(page, "Forget")
    press(page, "Forget", "Forgotten")
    with pytest.raises(NotFound):
        memory.get(task.id)
    assert "dây cáp" not in page.content()


def test_doubts_are_settled_and_a_night_is_read_and_undone(page, visit, memory):
    texts = OLD_BUDGET, NEW_BUDGET, OLD_HOURS, NEW_HOURS
    budget, _, hours, _ = (memory.remember(text) for text in texts)
    visit(view="nights")
    press(page, "Run a night now", "1 superseded")
    expect(listed(page).nth(1)).to_have_text(f"now {NEW_BUDGET}")

    page.click("#view-review")
    expect(listed(page)).to_have_text([OLD_HOURS, NEW_HOURS])
    press(page, "Yes, replace it", "Replaced")
    expect(page.locator("#results")).to_contain_text("Nothing to review")
    assert memory.get(hours.id).status == memory.get(budget.id).status == "superseded"

    page.click("#view-nights")
    press(page, "Undo")
    press(page, "Undo", "Taken back")
    expect(page.locator(".night .badge")).to_have_text("undone")
    assert memory.get(budget.id).status == "active"


def test_a_read_only_token_sees_its_scope_and_no_control_that_writes(page, url, service, memory):
    for text in (OLD_HOURS, NEW_HOURS):
        memory.remember(text)
    memory.sleep()
    _, token = service.tokens.named.add("reader", [memory.scope], read_only=True)
    page.goto(url)
    page.fill("#token", token)
    press(page, "Sign in")
    expect(page.locator("#scope option")).to_have_text([memory.scope])
    for view, shown in (("browse", "h2"), ("review", ".doubt"), ("nights", ".night")):
        page.click(f"#view-{view}")
        expect(page.locator(f"[data-view={view}] #results {shown}")).to_be_visible()
        listed(page).first.click()
        expect(page.locator("#memory .text")).to_be_visible()
        assert page.locator("#app button").all_inner_texts() == ["Sign out"]

    service.tokens.named.revoke("reader")
    page.click("#view-browse")
    expect(page.locator("#sign-in")).to_contain_text("revoked")
    assert "Pine Point" not in page.content()


def test_stored_text_stays_text(page, visit, memory):
    fields = {"detail": MARKUP, "key": MARKUP, "tags": MARKUP, "metadata": {MARKUP: MARKUP}}
    old = memory.remember(f"Otters {MARKUP}", **fields)
    note = memory.remember(f"Beavers {MARKUP} \u202eesrever", **fields)
    memory.link(note.id, "<img/src=x>", old.id)
    memory.sleep()
    for view in ("search", "browse", "nights"):
        visit(view=view, q=f"Beavers {MARKUP}", memory=note.id)
        expect(page.locator(f"[data-view={view}] #results")).to_contain_text(MARKUP)
        expect(page.locator("#memory")).to_contain_text("<img/src=x> →")
        assert page.locator("img, body script, b:text('bold')").count() == 0
        assert "\u202e" not in page.inner_text("body")

    # Were markup ever to get in, the policy would stop it.
    assert page.faults == []
    write = "() => { try { document.body.innerHTML = '<b>'; } catch (e) { return e.name; } }"
    assert page.evaluate(write) == "TypeError"
    page.close()
    page.faults.clear()


def test_the_keyboard_alone_works_a_narrow_screen(page, visit, memory):
    note = memory.remember(f"The Heron's log is at https://example.com/{'x' * 120}")
    page.set_viewport_size({"width": 340, "height": 640})
    overflow = """() => [...document.querySelectorAll("#app *")]
      .filter((each) => each.getBoundingClientRect().right > innerWidth).length"""
    visit(view="nights")
    page.keyboard.press("/")
    expect(page.locator("#question")).to_be_focused()
    page.keyboard.type("Heron's log\n")
    expect(page.locator(".rank")).to_have_count(1)
    assert page.evaluate(overflow) == 0

    page.keyboard.press("ArrowDown")
    page.keyboard.press("Enter")
    expect(page.locator("#memory")).to_be_focused()
    assert page.evaluate(overflow) == 0
    for key in ("Tab", "Tab", "Enter"):
        page.keyboard.press(key)
    expect(page.get_by_role("button", name="Unpin")).to_be_focused()
    assert memory.get(note.id).pinned
    idle(page)
    page.keyboard.press("Escape")
    expect(page.locator("#results .row")).to_be_focused()

from datetime import UTC, date, datetime

import pytest

from spindle import Memory
from spindle.cli.printing import describe
from spindle.mcp.schemas import as_memo

FARE = "Giá vé phà là bao nhiêu?"


def decree(number, year, fare, closing="", title="Quy định giá vé phà"):
    return f"""Số: {number}/{year}/NĐ-CP Hà Nội, ngày 10 tháng 3 năm {year}

NGHỊ ĐỊNH
{title}

Điều 1. Giá vé

Giá vé phà là {fare} đồng một lượt.

Điều 2. Hiệu lực

1. Nghị định này có hiệu lực từ ngày 01 tháng 7 năm {year}.

{closing}
"""


@pytest.fixture
def memory(store):
    return Memory(store, clock=lambda: datetime(2026, 4, 1, tzinfo=UTC))


@pytest.fixture
def fares(memory, write):
    """Three editions, of which none names another and the last is not yet in force."""
    editions = ((38, 2022, "20.000"), (93, 2025, "30.000"), (7, 2026, "40.000"))
    memory.ingest(*(write(f"{each[1]}.md", decree(*each)) for each in editions))
    return memory


def test_the_edition_in_force_leads_and_the_others_say_how_they_stand(fares):
    first, *rest = (hit for hit in fares.recall(FARE, 9) if "một lượt" in hit.text)
    assert first == fares.recall(FARE)[0] and "30.000" in first.text
    assert (first.document.issued, first.document.effective) == (
        date(2025, 3, 10),
        date(2025, 7, 1),
    )
    assert {str(hit.document) for hit in rest} == {
        "38/2022/NĐ-CP, overtaken by 93/2025/NĐ-CP from 2025-07-01",
        "7/2026/NĐ-CP, not in force until 2026-07-01",
    }
    old = next(hit for hit in rest if "20.000" in hit.text)
    for shown in (describe(old), as_memo(old)["document"], fares.context(FARE).text):
        assert "overtaken by 93/2025/NĐ-CP" in shown


@pytest.mark.parametrize(
    ("question", "as_of", "fare"),
    [
        (FARE, "2025-06-30", "20.000"),
        (FARE, "2025-07-01", "30.000"),
        (FARE, "2027-01-01", "40.000"),
        ("Giá vé phà năm 2023", None, "20.000"),
        ("giá vé phà 2022", None, "20.000"),
        ("Giá vé phà theo Nghị định 38/2022", None, "20.000"),
        ("Tôi sinh năm 1990, giá vé phà là bao nhiêu?", None, "30.000"),
    ],
)
@pytest.mark.long
def test_a_day_or_a_number_chooses_the_edition(fares, question, as_of, fare):
    first = fares.recall(question, as_of=as_of)[0]
    assert fare in first.text
    assert not as_of or first.document.standing == "in force"


@pytest.mark.parametrize("step", [1, -1])
@pytest.mark.long
def test_a_repeal_is_an_edge_whichever_file_came_first(memory, write, step):
    closing = "2. Nghị định này thay thế Nghị định số 38/2022/NĐ-CP."
    old = write("old.md", decree(38, 2022, "20.000"))
    new = write("new.md", decree(93, 2025, "30.000", closing, "Về phí qua sông"))
    for path in [old, new][::step]:
        memory.ingest(path)
    assert "30.000" in memory.recall(FARE)[0].text
    assert memory.items(source=old)[0].document.standing == "replaced"
    links = memory.get(memory.items(source=new)[-1].id).links
    assert [step.label[-13:] for step in links if step.relation == "replaces"] == ["38/2022/NĐ-CP"]
    memory.forget(source=new)
    assert memory.items(source=old)[0].document.standing == "in force"


def test_repealing_an_article_retires_no_law(memory, write):
    closing = "2. Bãi bỏ Điều 5 của Nghị định số 38/2022/NĐ-CP."
    title = "Sửa đổi một số điều của Nghị định quy định giá vé phà"
    old = write("old.md", decree(38, 2022, "20.000"))
    memory.ingest(old, write("new.md", decree(93, 2025, "30.000", closing, title)))
    assert memory.items(source=old)[0].document.standing == "in force"


def test_a_later_policy_leads_though_the_earlier_has_the_questions_words(memory, write):
    policy = "# Travel Policy {}\n\nEffective date: 1 March {}\n\n## Meals\n\n{}\n"
    memory.ingest(
        write("a.md", policy.format(2023, 2023, "The daily meal allowance is $40.")),
        write("b.md", policy.format("v2", 2025, "Staff may claim $55 a day for food.")),
    )
    first = memory.recall("What is the daily meal allowance?")[0]
    assert "$55" in first.text and first.document.label == "in force since 2025-03-01"


def test_the_user_can_say_that_one_file_replaces_another(memory, write):
    memory.ingest(
        write("old.txt", "The daily meal allowance is $40."),
        write("new.txt", "For meals, staff may claim $55 a day."),
    )
    memory.link("new.txt", "replaces", "old.txt")
    new, old = memory.recall("What is the daily meal allowance?")
    assert "$55" in new.text and old.document.replaced_by_id == new.id
    memory.unlink("new.txt", "replaces", "old.txt")
    assert memory.get(old.id).document is None


def test_a_summary_stands_as_its_document_does(memory, write):
    articles = "\n\n".join(
        f"Điều {n}. Bến {n}\n\nBến số {n} mở cửa lúc {n} giờ." for n in range(3, 15)
    )
    editions = ((38, 2022, "20.000", articles), (93, 2025, "30.000", articles))
    memory.ingest(*(write(f"{each[1]}.md", decree(*each)) for each in editions))
    memory.sleep()
    assert {item.document.standing for item in memory.items("summary")} == {"in force", "overtaken"}
    hits = memory.recall(FARE, 50, as_of="2023-01-01", min_score=0)
    assert {hit.document.number for hit in hits} == {"38/2022/NĐ-CP"}


def test_a_repealed_article_is_labelled_and_the_rest_of_its_law_holds(memory, write):
    repeal = "2. Bãi bỏ Điều 1 của Nghị định số 38/2022/NĐ-CP."
    later = decree(93, 2025, "30.000", repeal, title="Quy định về vận tải thủy nội địa")
    memory.ingest(write("old.md", decree(38, 2022, "20.000")), write("new.md", later))

    def label(words, **options):
        hits = memory.recall("giá vé phà, hiệu lực", 9, min_score=0, **options)
        return next(hit.document.label for hit in hits if words in hit.text)

    assert "30.000" in memory.recall(FARE)[0].text
    assert label("20.000") == "replaced by 93/2025/NĐ-CP from 2025-07-01"
    assert label("tháng 7 năm 2022") == "in force since 2022-07-01"
    assert label("20.000", as_of="2024-01-01") == "in force since 2022-07-01"


AMENDED = "article amended by 93/2025/NĐ-CP from 2025-07-01"
AMENDING = "Sửa đổi, bổ sung một số điều của Nghị định số 38/2022/NĐ-CP"


@pytest.mark.parametrize(
    ("title", "change", "step"),
    [
        ("Về vận tải", "2. Bãi bỏ khoản 3 Điều 1 của Nghị định số 38/2022/NĐ-CP.", 1),
        (AMENDING, "Điều 3. Giá mới\n\nSửa đổi khoản 3 Điều 1 như sau:\n\n“3. Miễn vé.”", -1),
        ("Về vận tải", f"## Điều 3. {AMENDING}\n\n1. Bãi bỏ khoản 3 Điều 1.", 1),
        ("Về vận tải", "## Điều 3. Sửa đổi khoản 3 Điều 1 Nghị định 38/2022\n\n“3. Miễn vé.”", -1),
    ],
)
@pytest.mark.long
def test_an_amended_article_names_the_passage_that_amends_it(memory, write, title, change, step):
    old = write("old.md", decree(38, 2022, "20.000"))
    new = write("new.md", decree(93, 2025, "30.000", change, title))
    for path in [old, new][::step]:
        memory.ingest(path)

    def hit(words, **options):
        hits = memory.recall("giá vé phà, hiệu lực", 9, min_score=0, **options)
        return next(hit for hit in hits if words in hit.text)

    amended = hit("20.000")
    assert amended.document.label.startswith(f"in force since 2022-07-01, {AMENDED}")
    (amendment,) = amended.document.amendments
    assert "khoản 3 Điều 1" in memory.get(amendment.id).text
    context = memory.context("Điều 1 Nghị định 38/2022").text
    for shown in (describe(amended), as_memo(amended)["document"], context):
        assert AMENDED in shown and f"in [{amendment.id}]" in shown
    for unamended in (hit("tháng 7 năm 2022"), hit("20.000", as_of="2025-06-30")):
        assert unamended.document.label == "in force since 2022-07-01"
    memory.forget(source=new)
    assert not hit("20.000").document.amendments

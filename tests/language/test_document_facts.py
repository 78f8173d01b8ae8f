import pytest

from spindle.language.document_facts import find_facts, subject_key
from spindle.language.replacements import find_replacements


def facts(title, *passages):
    return {fact.name: fact.value for fact in find_facts(title, passages)}


def test_a_decree_states_its_number_its_dates_and_its_subject():
    assert facts(
        "NGHỊ ĐỊNH Quy định phí cầu phà",
        "| Số: 17/2021/NĐ-CP | Hà Nội, ngày 05 tháng 3 năm 2021 |\n\n"
        "Căn cứ Luật Phí số 97/2015/QH13 ngày 25 tháng 11 năm 2015;",
        "1. Khoản 2 Điều 4 Nghị định này có hiệu lực từ ngày 01 tháng 01 năm 2030.",
        "2. Nghị định này có hiệu lực thi hành kể từ ngày 01 tháng 5 năm 2021.",
    ) == {
        "number": "17/2021/NĐ-CP",
        "issued": "2021-03-05",
        "effective": "2021-05-01",
        "subject": "nghi dinh quy dinh phi cau pha",
    }


@pytest.mark.parametrize(
    ("text", "effective"),
    [
        ("**Effective date:** 1 March 2025", "2025-03-01"),
        ("| Owner | HR |\n| Effective | March 1, 2025 |", "2025-03-01"),
        ("Version 2. Effective from 2025-03-01.", "2025-03-01"),
        ("effective_date: 2025-03-01", "2025-03-01"),
        ("This travel policy takes effect on 1st March 2025.", "2025-03-01"),
        ("Effective: March 2025", "2025-03-01"),
        ("Quy chế này có hiệu lực kể từ ngày 01/03/2025.", "2025-03-01"),
        ("Ngày ban hành: 01/03/2025\n\nQuy định này có hiệu lực kể từ ngày ký.", "2025-03-01"),
        ("Ngày ký: 01/03/2025\n\nQuy chế này có hiệu lực sau 15 ngày kể từ ngày ký.", "2025-03-16"),
        ("Effective: 01/03/2025", None),  # which is the month?
        ("Effective: 31 February 2025", None),
        ("The new tariff is effective from 1 March 2025, the ministry said.", None),
    ],
)
def test_the_day_on_which_a_document_takes_effect(text, effective):
    assert facts("Travel Policy", text).get("effective") == effective


def test_a_text_that_only_mentions_a_law_has_no_number():
    assert facts("Tin tức", "Theo Nghị định số 17/2021/NĐ-CP ngày 05 tháng 3 năm 2021, …") == {}


@pytest.mark.parametrize(
    "title", ["Travel Policy 2024 (v2)", "travel_policy", "Travel Policy, May 2023"]
)
def test_editions_share_a_subject(title):
    assert subject_key(title) == "travel policy"


@pytest.mark.parametrize(
    "title", ["Employment contract", "Draft travel policy", "LUẬT Sửa đổi, bổ sung Luật Phí"]
)
def test_a_contract_a_draft_and_an_amendment_are_no_edition(title):
    assert "subject" not in facts(title, "Effective date: 1 March 2025")


A, B = "Nghị định số 1/2019/NĐ-CP", "Nghị định số 2/2020/NĐ-CP"


@pytest.mark.parametrize(
    ("text", "replaced"),
    [
        (f"Nghị định này thay thế {A} và {B}.", "1/2019/nd-cp 2/2020/nd-cp"),
        (f"1. Nghị định này có hiệu lực từ ngày 1/1/2021 và thay thế {A}.", "1/2019/nd-cp"),
        (f"2. Bãi bỏ {A} ngày 01 tháng 3 năm 2019 của\nChính phủ.", "1/2019/nd-cp"),
        (f"{A} hết hiệu lực kể từ ngày Nghị định này có hiệu lực.", "1/2019/nd-cp"),
        (f"{A} đã được sửa đổi theo Luật số 9/2019/QH14, {B} hết hiệu lực.", "1/2019/nd-cp"),
        (f"Bãi bỏ {B} sửa đổi một số điều của {A}.", "2/2020/nd-cp"),
        (
            f"2. Các văn bản sau hết hiệu lực:\na) {A};\nb) Điều 3 {B}.\n3. {B} giữ nguyên.",
            "1/2019/nd-cp",
        ),
        (
            "Luật Đất đai năm 2003 hết hiệu lực kể từ ngày Luật này có hiệu lực.",
            "luat dat dai 2003",
        ),
        (f"Bãi bỏ khoản 7 Điều 15 và Phụ lục I của {A}.", ""),
        (f"Điều 5, {A} hết hiệu lực.", ""),
        (f"Bãi bỏ một số điều của các nghị định sau:\na) {A};\nb) {B}.", ""),
        (f"Thay thế cụm từ “phà” bằng “tàu” tại {A}.", ""),
        (f"Sửa đổi, bổ sung một số điều của {A}.", ""),
        (f"Nghị định này không thay thế {A}.", ""),
        (f"{A} hết hiệu lực một phần.", ""),
        ("This policy replaces the Expenses Policy dated 1 May 2023.", "expenses policy 2023"),
        ("Supersedes: HR-POL-007", "hr-pol-007"),
        ("It supersedes all previous versions.", "travel policy"),
        ("Decree No. 1/2019/ND-CP is hereby repealed.", "1/2019/nd-cp"),
        ("This policy replaces section 4 of the Staff Handbook.", ""),
        ("This policy does not replace the Staff Handbook.", ""),
        ("This policy is superseded by the Mobility Policy.", ""),
        ("Replace the toner as the office manual says.", ""),
    ],
)
def test_only_a_whole_document_is_replaced(text, replaced):
    found = find_replacements([text], "travel policy")
    assert " ".join(each.key for each in found) == replaced

import pytest

from spindle.language.amendments import find_article_changes

A, B = "Nghị định số 1/2019/NĐ-CP", "Nghị định số 2/2020/NĐ-CP"
DECREE = "Decree No. 1/2019/ND-CP"
TITLE = f"NGHỊ ĐỊNH Sửa đổi, bổ sung một số điều của {A} quy định chi tiết Bộ luật Lao động"


def changes(text, *headings):
    """Return "1:5" for an amendment of article 5 of decree 1, and "-1:5" for its repeal."""
    return " ".join(
        f"{'-' if each.is_repeal else ''}{each.key.partition('/')[0]}:{each.article}"
        for each in find_article_changes([text], headings)
    )


@pytest.mark.parametrize(
    ("text", "changed"),
    [
        (f"Bãi bỏ Điều 5, Điều 6 và Điều 9 của {A}.", "-1:5 -1:6 -1:9"),
        (f"Bãi bỏ khoản 2 Điều 5 và Điều 7 {A}.", "1:5 -1:7"),
        (f"Bãi bỏ khoản 2 Điều 5; Điều 7 {A} về phà; Điều 8 {B}.", "1:5 -1:7 -2:8"),
        (f"Điều 5 {A} hết hiệu lực kể từ ngày Nghị định này có hiệu lực.", "-1:5"),
        (f"Kể từ ngày 1/1/2021, Điều 5 {A} ngày 1/2/2019 về phà hết hiệu lực.", "-1:5"),
        (f"Nghị định này có hiệu lực từ ngày 1/1/2021 và bãi bỏ Điều 5 {A}.", "-1:5"),
        (
            f"2. Các điều sau hết hiệu lực:\na) Điều 3 {A};\nb) Khoản 1 Điều 4 {B}.\n3. Điều 6 {A}",
            "-1:3 2:4",
        ),
        (f"Article 4 of {DECREE} is hereby repealed.", "-1:4"),
        (f"Sửa đổi, bổ sung khoản 2 Điều 7 của {A} như sau:", "1:7"),
        (f"Điều 2. Sửa đổi Điều 5 của {A}", "1:5"),
        (f"Khoản 2 Điều 7 {A} được sửa đổi, bổ sung như sau:", "1:7"),
        (f"Bổ sung khoản 2a vào sau khoản 2 Điều 7 {A} như sau:", "1:7"),
        (f"Bổ sung Điều 7a vào sau Điều 7 {A} như sau:", "1:7a"),
        (f"Thay thế cụm từ “phà” bằng “tàu” tại Điều 5 và Điều 6 của {A}.", "1:5 1:6"),
        (f"Bãi bỏ Mẫu số 2 kèm theo Điều 5 của {A}.", "1:5"),
        (f"Điều 5 của {A} hết hiệu lực một phần.", "1:5"),
        (f"Các quy định về phà tại khoản 4 Điều 8, các điều 9 của {A} hết hiệu lực.", "1:8 1:9"),
        (f"Sửa đổi Điều 5 {A} (đã được sửa đổi tại Điều 1 {B}) như sau:", "1:5"),
        (f"Sửa đổi Điều 5 {A} quy định chi tiết Điều 54 của Bộ luật Lao động.", "1:5"),
        (f"Article 7(2) of {DECREE} is amended as follows:", "1:7"),
        (f"Article 7(2) of {DECREE} is repealed.", "1:7"),
        (f"Article 7 of {DECREE} is replaced by the following:", "1:7"),
        (f"To amend and supplement Clause 2, Article 7 of {DECREE} as follows:", "1:7"),
        (f'In Article 7 of {DECREE}, the word "ferry" is replaced by "boat".', "1:7"),
        ("Section 7(2) of the Harbour Act is amended by adding a fee.", "harbour act:7"),
    ],
)
def test_an_article_is_amended_or_repealed(text, changed):
    assert changes(text) == changed


@pytest.mark.parametrize(
    "text",
    [
        f"Giá vé thực hiện theo khoản 2 Điều 7 của {A}.",
        f"Bổ sung hồ sơ theo quy định tại khoản 2 Điều 7 của {A}.",
        "Sửa đổi, bổ sung hợp đồng quy định tại Điều 7.",
        f"Điều 7 của {A} áp dụng khi giấy phép hết hiệu lực.",
        f"Điều 7 của {A} quy định hợp đồng được sửa đổi bằng phụ lục.",
        f"Khoản 2 Điều 7 của {A} đã được sửa đổi, bổ sung theo {B}.",
        f"Khoản này được sửa đổi theo quy định tại khoản 1 Điều 1 của {B}.",
        f"Nghị định này không sửa đổi Điều 7 của {A}.",
        f"Nghị định này hướng dẫn việc bổ sung tại Điều 7 của {A}.",
        "Khoản 2 Điều 7 của Nghị định này hết hiệu lực từ ngày 1/1/2030.",
        f"Bộ Tài chính hướng dẫn Điều 7 của {A}.",
        f"Bỏ trốn quy định tại Điều 7 của {A}.",
        f"Article 7 of {DECREE} applies where a contract is amended.",
        f"Article 7 of {DECREE} is amended by Decree No. 2/2020/ND-CP.",
        f"Article 7 of {DECREE} is not amended.",
        "Section 4 of my thesis is amended.",
    ],
)
def test_a_mention_changes_nothing(text):
    assert changes(text, TITLE) == ""


@pytest.mark.parametrize(
    ("headings", "text", "changed"),
    [
        ([TITLE], "1. Sửa đổi Điều 7 như sau:\n“2. Bãi bỏ Điều 8.”\n2. Bãi bỏ Điều 9.", "1:7 -1:9"),
        ([TITLE], f"1. Bãi bỏ Điều 2 {B}.\n2. Điều 3 được sửa đổi như sau:", "-2:2 1:3"),
        ([TITLE, f"Điều 2. Sửa đổi một số điều của {B}"], "1. Bãi bỏ khoản 1 Điều 3.", "2:3"),
        ([TITLE], "1. Sửa đổi một số điều của Hợp đồng mẫu:\na) Bãi bỏ Điều 3.", ""),
        ([f"Nghị định sửa đổi {A} về phà và {B} về tàu"], "Bãi bỏ Điều 3.", ""),
        ([f"Nghị định hướng dẫn {A}"], "Bãi bỏ Điều 3.", ""),
        ([f"Decree amending {DECREE}"], "Article 7(2) is amended as follows:", "1:7"),
        (["Amendments to the Harbour Act"], "Section 7(2) is repealed.", "harbour act:7"),
        ([], f"{DECREE} is amended as follows:\n\n(a) Article 7(2) is deleted;", "1:7"),
        (
            [],
            f"1. Sửa đổi một số điều của {A} đã được sửa đổi theo {B}:\n"
            "a) Sửa đổi Điều 4 như sau:\n"
            "“Điều 4. Vé\n\n1. Vé “một lượt”.”;\nb) Bãi bỏ khoản 1 Điều 5.\n2. Bãi bỏ Điều 6.",
            "1:4 1:5",
        ),
    ],
)
def test_the_law_may_be_named_once_above_its_articles(headings, text, changed):
    assert changes(text, *headings) == changed

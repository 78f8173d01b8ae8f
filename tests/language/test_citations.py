import pytest

from spindle.language.citations import citations, document_numbers, law_keys
from spindle.language.legal import division_level


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("khoản 2 Điều 15 Luật Giao thông đường bộ", ("15", "2", ("luat giao thong duong bo",))),
        ("dieu 15 khoan 2 cua luat dat dai quy dinh gi", ("15", "2", ("luat dat dai",))),
        ("theo Điều 22 của Luật này thì", ("22", None, ())),
        ("Điều 5 Nghị định số 100/2019/NĐ-CP", ("5", None, ("100/2019/nd-cp", "100/2019"))),
        ("Article 6(1) of the Harbour Safety Act", ("6", "1", ("harbour safety act",))),
    ],
)
def test_a_citation_has_its_article_clause_and_law(text, expected):
    [cited] = citations(text)
    assert (cited.article, cited.clause, cited.laws) == expected


def test_the_law_after_a_list_is_that_of_every_article_in_it():
    cited = citations("Điều 5, Điều 6 và Điều 9 của Luật Đất đai")
    assert [(c.article, c.laws) for c in cited] == [(n, ("luat dat dai",)) for n in "569"]


def test_a_title_has_the_key_that_citations_use():
    assert law_keys("LUẬT ĐẤT ĐAI") == ("luat dat dai",)
    assert law_keys("Luật Bảo hiểm xã hội") != law_keys("Luật Bảo hiểm y tế")


def test_a_document_number_is_found_and_a_date_is_not():
    assert document_numbers("Luật số 23/2008/QH12 ngày 13/11/2008") == ["23/2008/QH12"]


def test_a_reference_opens_no_division():
    assert division_level("Điều 24. Nhường đường") > division_level("Chương II") > 0
    assert division_level("Điều\u00a024. Nhường đường") == division_level("Điều 24")
    assert division_level("Điều 24 của Luật này") == 0

"""Arabic and Hebrew, in PDFs that Chromium and LibreOffice print."""

import html
import shutil
import unicodedata

import pypdf
import pypdfium2 as pdfium
import pytest

from spindle.readers.pdf.text_layer import read_text_layer
from tests.chromium import browser as browser
from tests.readers.test_office import save_as
from tests.readers.test_pdf import read_drawn

LINES = {
    "percent": ("rtl", "ارتفعت الأسعار بنسبة 25% هذا العام"),
    "percent and stop": ("rtl", "ارتفعت الأسعار بنسبة ٢٥٪."),
    "units in Hebrew": ("rtl", "המחיר עלה ב-25% עד $30 השנה"),
    "date and sum": ("rtl", "تاريخ 2024-05-17 والمبلغ 1,250.50 ريال"),
    "comma after Hebrew": ("ltr", "He said שלום עולם, and then left the room."),
    "commas within Hebrew": ("ltr", "We read אחד, שתיים, שלוש in the first class."),
    "comma within English": ("rtl", "كتبت Hello, world! في الملف"),
    "list number": ("rtl", "2. Python היא שפה טובה"),
    "vowelled Arabic": ("rtl", "ذَهَبَ الْوَلَدُ إِلَى الْمَدْرَسَةِ صَبَاحًا"),
    "stacked vowels": ("rtl", "بِسْمِ اللَّهِ الرَّحْمَٰنِ الرَّحِيمِ"),
    "pointed Hebrew": ("rtl", "בְּרֵאשִׁית בָּרָא אֱלֹהִים"),
    "ligatures": ("rtl", "نعم، لا إله إلا الله"),
    "signs in Hebrew": ("rtl", "אחד < שתיים וגם שלוש > אחד"),
    "signs in Arabic": ("rtl", "السعر ≤ الحد ثم الحد > الصفر"),
    "signs both ways": ("ltr", "The rule אחד < שתיים is like x < y here."),
}


def page_of(body):
    blank = "<p>&nbsp;</p>"  # LibreOffice leaves a page's first paragraph out
    return f'<meta charset="utf-8"><body style="font-family: DejaVu Sans">{blank}{body}</body>'


def lines_of(path):
    with pdfium.PdfDocument(path) as pdf:
        return [line.text for page in pdf for line in read_text_layer(page, 1).page.lines]


@pytest.fixture(scope="module", params=["Chromium", "LibreOffice"])
def print_page(request, tmp_path_factory):
    """Prints HTML to a PDF, and returns its path."""
    if request.param == "LibreOffice" and not shutil.which("soffice"):
        pytest.skip("needs LibreOffice")

    def to_pdf(body):
        path = tmp_path_factory.mktemp("printed") / "a.html"
        if request.param == "Chromium":
            page = request.getfixturevalue("browser").new_page()
            page.set_content(page_of(body))
            page.pdf(path=path.with_suffix(".pdf"))
        else:
            path.write_text(page_of(body), encoding="utf-8")
            save_as(path, "pdf:writer_web_pdf_Export")
        return path.with_suffix(".pdf")

    return to_pdf


@pytest.fixture(scope="module")
def printed(print_page):
    return print_page("".join(f"<p dir={d}>{html.escape(text)}</p>" for d, text in LINES.values()))


@pytest.mark.slow
@pytest.mark.parametrize("name", LINES)
def test_a_line_reads_as_it_was_typed(printed, name):
    assert unicodedata.normalize("NFC", LINES[name][1]) in lines_of(printed)


@pytest.mark.slow
@pytest.mark.parametrize("angle", [90, 180, 270])
def test_a_turned_page_reads_alike(printed, tmp_path, angle):
    writer = pypdf.PdfWriter(clone_from=printed)
    for page in writer.pages:
        page.rotate(angle).transfer_rotation_to_content()
    writer.write(tmp_path / "a.pdf")
    names = "percent", "vowelled Arabic", "signs in Hebrew"
    typed = {unicodedata.normalize("NFC", LINES[name][1]) for name in names}
    assert typed <= set(lines_of(tmp_path / "a.pdf"))


@pytest.mark.slow
def test_justified_words_stay_whole_and_a_footnote_mark_stays_raised(print_page):
    prose = "أعلنت الشركة أن أرباحها ارتفعت خلال الربع الأول من العام الماضي " * 4
    noted = "המחיר הוא 750<sup>1</sup> שקלים"
    *lines, last = lines_of(print_page(f"<p dir=rtl align=justify>{prose}<p dir=rtl>{noted}"))
    assert " ".join(lines).split() == prose.split()
    assert last == "המחיר הוא 750¹ שקלים"


@pytest.mark.parametrize("names", [("003C", "003E"), ("003E", "003C")], ids=["shown", "typed"])
def test_a_sign_is_read_by_its_shape_whatever_its_font_calls_it(tmp_path, names):
    letters = ["05D0", "05D1"]
    signs = dict(zip("<>", names, strict=True))
    assert read_drawn(tmp_path, "(BA < AB > BA) Tj", letters, signs) == ["אב < בא > אב"]


def test_a_latin_word_is_parted_from_the_word_that_touches_its_end(tmp_path):
    assert read_drawn(tmp_path, "(BA BApython BA) Tj", ["05D0", "05D1"]) == ["אב python אב אב"]


def test_a_glyph_that_stands_for_a_whole_word_keeps_its_order(tmp_path):
    assert read_drawn(tmp_path, "(A) Tj", ["05D005D105D20020"]) == ["אבג"]

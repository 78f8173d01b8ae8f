"""PDFs with a text layer. Nothing here needs an OCR engine."""

import string
import textwrap
import unicodedata
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from types import SimpleNamespace

import pytest
from PIL import Image
from reportlab.lib.pdfencrypt import StandardEncryption
from reportlab.lib.utils import ImageReader
from reportlab.pdfbase import pdfmetrics
from reportlab.pdfbase.ttfonts import TTFont
from reportlab.pdfgen.canvas import Canvas
from reportlab.platypus import Table

from spindle import progress
from spindle.errors import Unreadable
from spindle.readers.document import ReadOptions
from spindle.readers.pdf import read_pdf

PROSE = (
    "The keeper climbs the tower at dusk and trims the wick before the first ships round the "
    "headland. In winter the oil thickens, so he carries it up warm from the kitchen stove and "
    "notes each measure in the station log for the inspector."
)
TOPICS = ["lamps", "lenses", "fog bells", "tides", "supplies"]
BOLD = "Helvetica-Bold"


class Sheets(Canvas):
    """Writes lines down the page."""

    def __init__(self, path, **options):
        super().__init__(str(path), **options)
        self.path, self.y, self.face = Path(path), 740, "Helvetica"

    def write(self, text, *, font=None, size=11, x=72, centred=False, gap=0):
        self.y -= gap + 1.25 * size
        self.setFont(font or self.face, size)
        if centred:
            self.drawCentredString(297, self.y, text)
        else:
            self.drawString(x, self.y, text)

    def prose(self, text=PROSE, *, width=88, x=72):
        self.y -= 9
        for line in textwrap.wrap(text, width):
            self.write(line, x=x)

    def margin(self, text, y, x=72):
        self.setFont(self.face, 9)
        self.drawString(x, y, text)

    def table(self, rows, ruled=True):
        table = Table(rows, colWidths=120, style=[("GRID", (0, 0), (-1, -1), 0.5, "black")] * ruled)
        self.y -= table.wrapOn(self, 500, 700)[1] + 20
        table.drawOn(self, 72, self.y)
        self.y -= 10

    def turn(self):
        self.showPage()
        self.y = 740

    def read(self, **options):
        self.save()
        return read(self.path, **options)


def read(path, **options):
    return read_pdf(path, ReadOptions(ocr="off", **options))


def texts(document):
    return [block.text for block in document.blocks]


def headings(document):
    return [(block.heading, block.text) for block in document.blocks if block.heading]


@pytest.fixture
def pdf(tmp_path):
    return Sheets(tmp_path / "test.pdf")


@pytest.fixture
def vietnamese(pdf):
    """Vera lacks most Vietnamese letters; lend them its shapes, as only the text layer is read."""
    font = TTFont("Vietnamese", "Vera.ttf")
    for code in [*range(0x100, 0x1B1), *range(0x1EA0, 0x1EFA)]:
        base = ord(unicodedata.normalize("NFD", chr(code))[0])
        base = base if base < 128 else ord("d")
        font.face.charToGlyph.setdefault(code, font.face.charToGlyph[base])
        font.face.charWidths.setdefault(code, font.face.charWidths[base])
    font.face.name = b"VeraVietnamese"  # reportlab reuses a font that it knows by this name
    pdfmetrics.registerFont(font)
    pdf.face = "Vietnamese"
    return pdf


def test_wrapped_lines_are_joined_and_blocks_know_their_page(pdf):
    pdf.prose()
    pdf.prose("A second paragraph.")
    pdf.turn()
    pdf.prose("On the next page.")
    document = pdf.read()
    assert [(block.page, block.text) for block in document.blocks] == [
        (1, PROSE),
        (1, "A second paragraph."),
        (2, "On the next page."),
    ]
    assert document.extractor == "pdfium"
    assert {block.confidence for block in document.blocks} == {1.0}
    assert document.warnings == document.failures == ()


def test_hyphenation_is_undone_but_compounds_keep_their_hyphen(pdf):
    pdf.write("The oil-fired lamp was cleaned by the light-")
    pdf.write("house keeper, who said that any oil-")
    pdf.write("fired lamp on the Anglo-")
    pdf.write("Irish route needs it.")
    assert texts(pdf.read()) == [
        "The oil-fired lamp was cleaned by the lighthouse keeper, who said that any oil-fired "
        "lamp on the Anglo-Irish route needs it."
    ]


def test_each_list_item_starts_a_block(pdf):
    items = [f"1. {PROSE}", "a) wicks and", "b) oil", "2. Logs are kept", "• in ink"]
    for item in items:
        for line in textwrap.wrap(item, 88):
            pdf.write(line)
    assert texts(pdf.read()) == items


def test_a_paragraph_continues_into_the_next_column(pdf):
    lines = textwrap.wrap(PROSE, 40)
    for x, column in ((72, lines[:3]), (320, lines[3:])):
        pdf.y = 740
        for line in column:
            pdf.write(line, x=x)
    assert texts(pdf.read()) == [PROSE]


def test_a_footnote_mark_does_not_become_a_digit(pdf):
    text = pdf.beginText(72, 700)
    for piece, size, rise in (("The tower cost 750", 11, 0), ("2", 7, 4), (" pounds.", 11, 0)):
        text.setFont("Helvetica", size)
        text.setRise(rise)
        text.textOut(piece)
    pdf.drawText(text)
    assert texts(pdf.read()) == ["The tower cost 750² pounds."]


def test_heading_levels_follow_the_type(pdf):
    pdf.write("Station Manual", font=BOLD, size=22)
    pdf.write("Daily duties", font=BOLD, size=15, gap=12)
    pdf.prose()
    pdf.write("At dusk", font=BOLD, gap=12)
    pdf.prose()
    pdf.write("Never leave the lamp alone.", font=BOLD, gap=12)
    document = pdf.read()
    assert headings(document) == [(1, "Station Manual"), (2, "Daily duties"), (3, "At dusk")]
    assert document.title == "Station Manual"


def test_the_outline_names_headings_that_look_like_text(pdf):
    for level, title in enumerate(["Duties", "Night watch"]):
        pdf.bookmarkPage(title)
        pdf.addOutlineEntry(title, title, level)
        pdf.write(title, gap=12)
        pdf.prose()
    assert headings(pdf.read()) == [(1, "Duties"), (2, "Night watch")]


@pytest.mark.parametrize(
    ("stated", "title"),
    [
        ("Manual of the Station", "Manual of the Station"),
        ("(anonymous)", "Station Manual"),
        ("manual_v3_FINAL", "Station Manual"),
        ("Microsoft Word - manual.doc", "Station Manual"),
        ("Quarterly sales template", "Station Manual"),
    ],
)
def test_the_stated_title_is_used_only_if_it_can_be_trusted(pdf, stated, title):
    pdf.setTitle(stated)
    pdf.write("Station Manual", font=BOLD, size=22)
    pdf.prose()
    assert pdf.read().title == title


def test_a_section_heading_is_not_a_title(pdf):
    pdf.write("1. Introduction", font=BOLD, size=15)
    pdf.prose()
    assert pdf.read().title is None


def test_the_divisions_of_a_law_are_headings_even_in_one_font(vietnamese):
    pdf = vietnamese
    for line in ("CỘNG HÒA XÃ HỘI CHỦ NGHĨA VIỆT NAM", "Độc lập - Tự do - Hạnh phúc", "LUẬT"):
        pdf.write(line, centred=True)
    for line in ("BẾN ĐÒ NGANG", "Chương II", "QUY TẮC QUA SÔNG"):
        pdf.write(line, centred=True)
    pdf.write("Điều 25. Đi trên đoạn sông giao nhau với luồng tàu biển, bến đò dùng chung với")
    pdf.write("bến phà")
    pdf.write("1. Người lái đò phải giảm tốc độ và nhường đường cho tàu theo quy định tại")
    pdf.write("Điều 22. Người vi phạm bị xử phạt.")
    pdf.write("Điều 26. Áo phao")
    pdf.write("Khách qua sông phải mặc áo phao.")
    document = pdf.read()
    assert [text for _, text in headings(document)] == [
        "LUẬT BẾN ĐÒ NGANG",
        "Chương II QUY TẮC QUA SÔNG",
        "Điều 25. Đi trên đoạn sông giao nhau với luồng tàu biển, bến đò dùng chung với bến phà",
        "Điều 26. Áo phao",
    ]
    assert texts(document)[-3].endswith("quy định tại Điều 22. Người vi phạm bị xử phạt.")
    assert document.title == "LUẬT BẾN ĐÒ NGANG"


def test_an_article_that_runs_into_its_text_has_only_its_number_as_heading(pdf):
    pdf.prose(f"Article 3. {PROSE[:-1]}, who calls once a year unless the weather prevents it.")
    heading, text = pdf.read().blocks
    assert (heading.text, bool(heading.heading)) == ("Article 3.", True)
    assert (text.text[:10], text.heading) == ("The keeper", 0)


def test_running_headers_and_page_numbers_are_dropped(pdf):
    for number, topic in enumerate(TOPICS, 58):
        pdf.margin(f"Gazette 12 {number}" if number % 2 else f"{number} Gazette 12", 790)
        pdf.prose(f"About {topic}. {PROSE}")
        pdf.margin("Printed by the Harbour Board", 60)
        pdf.margin(f"- {number} -", 40, x=290)
        pdf.turn()
    assert texts(pdf.read()) == [f"About {topic}. {PROSE}" for topic in TOPICS]


def test_a_header_that_names_the_section_is_known_by_its_page_number(pdf):
    for number, topic in enumerate(TOPICS, 1):
        pdf.margin(topic.upper(), 790)
        pdf.margin(str(number), 790, x=520)
        pdf.prose()
        pdf.turn()
    assert texts(pdf.read()) == [PROSE] * len(TOPICS)


@pytest.mark.parametrize("top", ["Article {}", "Article 5", "Question {}", "Balance due: {0}{0}0"])
def test_content_at_the_top_of_every_page_stays(pdf, top):
    for number in range(1, 5):
        pdf.margin(top.format(number), 790)
        pdf.prose()
        pdf.turn()
    assert texts(pdf.read())[::2] == [top.format(number) for number in range(1, 5)]


@pytest.mark.parametrize("ruled", [True, False])
def test_a_table_header_repeated_on_every_page_stays(pdf, ruled):
    for topic in TOPICS:
        pdf.y = 820
        rows = [[f"{topic} {n}", f"shelf {n}", f"{n}0 kg"] for n in range(1, 5)]
        pdf.table([["Item", "Place", "Weight"], *rows], ruled)
        pdf.turn()
    assert sum("Weight" in text for text in texts(pdf.read())) == len(TOPICS)


def test_pages_that_all_say_one_line_keep_it(pdf):
    for _ in range(3):
        pdf.margin("Admit one", 790)
        pdf.turn()
    assert texts(pdf.read()) == ["Admit one"] * 3


@pytest.mark.parametrize("rotation", [0, 90, 180, 270])
def test_a_table_is_markdown_in_its_place_however_the_page_is_turned(tmp_path, rotation):
    pdf = Sheets(tmp_path / "table.pdf", pagesize=(842, 842))
    pdf.setPageRotation(rotation)
    pdf.prose()
    pdf.table(
        [["Station", "Range", "Note"], ["Skerry", "18 miles", ""], ["Ness", "9", "red|white"]]
    )
    pdf.prose("Ranges are for clear nights.")
    before, table, after = pdf.read().blocks
    assert (before.text, after.text) == (PROSE, "Ranges are for clear nights.")
    assert table.content == "table"
    assert table.text.splitlines() == [
        "| Station | Range | Note |",
        "| --- | --- | --- |",
        "| Skerry | 18 miles |  |",
        r"| Ness | 9 | red\|white |",
    ]


@pytest.mark.parametrize("angle", [90, 180, 270])
def test_text_drawn_sideways_is_read_as_if_upright(tmp_path, angle):
    pdf = Sheets(tmp_path / "sideways.pdf", pagesize=(842, 842))
    pdf.translate(421, 421)
    pdf.rotate(angle)
    pdf.translate(-421, -421)
    pdf.prose()
    pdf.prose("The end.")
    assert texts(pdf.read()) == [PROSE, "The end."]


def test_form_values_are_read(pdf):
    pdf.write("Application for leave")
    pdf.acroForm.textfield(name="Keeper", value="Ida Lewis", x=72, y=600)
    pdf.acroForm.textfield(name="Deputy", value="", x=72, y=550)
    pdf.acroForm.checkbox(name="Paid", checked=True, x=72, y=500)
    pdf.acroForm.checkbox(name="Urgent", checked=False, x=72, y=450)
    assert texts(pdf.read())[-1] == "Keeper: Ida Lewis\nPaid: Yes"


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("Céng hßa x· héi chñ nghÜa ViÖt Nam", "legacy Vietnamese font"),
        ("§iÒu 1. Ph¹m vi ®iÒu chØnh", "legacy Vietnamese font"),
        ("Coäng hoøa xaõ hoäi chuû nghóa Vieät Nam", "legacy Vietnamese font"),
        ("ÑIEÀU 1. PHAÏM VI ÑIEÀU CHÆNH", "legacy Vietnamese font"),
        ("Le cafÃ© est fermÃ© pour lâ€™Ã©tÃ©", "garbled"),
        ("Ïðèâåò, êàê âàøè äåëà ñåãîäíÿ", "garbled"),
        ("".join(chr(ord(c) - 29) if c.isalpha() else c for c in PROSE[:150]), "garbled"),
    ],
)
def test_an_unsound_text_layer_is_never_stored(pdf, text, cause):
    pdf.prose()
    pdf.turn()
    pdf.write(text)
    document = pdf.read()
    assert texts(document) == [PROSE]
    (failure,) = document.failures
    assert failure.startswith("page 2: ")
    assert cause in failure
    assert failure.endswith("OCR is turned off")


def test_private_use_characters_are_not_sound(pdf):
    font = TTFont("Private", "Vera.ttf")
    for letter in range(ord("a"), ord("z") + 1):
        font.face.charToGlyph[0xE000 + letter] = font.face.charToGlyph[letter]
    font.face.name = b"VeraPrivate"
    pdfmetrics.registerFont(font)
    pdf.write("".join(chr(0xE000 + ord(letter)) for letter in "lighthouse"), font="Private")
    with pytest.raises(Unreadable, match="garbled"):
        pdf.read()


@pytest.mark.parametrize(
    "text",
    [
        "Die Größe der Tür ändert sich, daß Öl für Bären süß ist. Maß, Fuß, Söhne.",
        "Où est le thé ? Là, à côté du maïs : « ça coûte cher, ô mon âme », dit Noël en août.",
        "Não há pão, só maçã; él está aquí, señor, y tú también.",
        "m×n and n×m, a·b = b·a, x² ± y³ ÷ 2, 5 µm, ¬p, § 3, 20 °C, ½ cup",
        "Hoà bình, hoá học, tuỳ ý: Điều này có hiệu lực từ ngày mai",
    ],
)
def test_other_uses_of_the_same_characters_are_sound(vietnamese, text):
    vietnamese.write(text, size=9)
    (stored,) = texts(vietnamese.read())
    assert unicodedata.normalize("NFKC", stored) == unicodedata.normalize("NFKC", text)


def noise():
    return ImageReader(Image.effect_noise((60, 80), 90))


def test_the_stamp_on_a_scan_does_not_pass_for_its_text(pdf):
    pdf.prose()
    for _ in range(2):
        pdf.turn()
        pdf.drawImage(noise(), 0, 0, 595, 842)
        pdf.margin("Received 3 May", 400)
    document = pdf.read()
    assert texts(document) == [PROSE]
    assert document.failures == ("pages 2-3: it is a scan, and OCR is turned off",)


def test_a_large_figure_that_was_not_read_is_reported_and_its_caption_kept(pdf):
    pdf.drawImage(noise(), 50, 100, 500, 450)
    pdf.prose()
    document = pdf.read()
    assert texts(document) == [PROSE]
    assert document.warnings == ("page 1: text in a picture may be missing: OCR is turned off",)


def test_blank_pages_are_one_warning(pdf):
    for number in range(1, 7):
        if number in (1, 5):
            pdf.prose()
        pdf.turn()
    document = pdf.read()
    assert document.warnings == ("pages 2-4, 6: blank",)
    assert document.failures == ()


def test_a_huge_blank_page_is_unreadable_without_being_rendered_in_full(tmp_path):
    pdf = Sheets(tmp_path / "poster.pdf", pagesize=(14400, 14400))
    pdf.turn()
    with pytest.raises(Unreadable, match="page 1: blank"):
        pdf.read()


def test_an_encrypted_file_needs_its_password(tmp_path):
    pdf = Sheets(tmp_path / "locked.pdf", encrypt="sesame")
    pdf.prose()
    assert texts(pdf.read(password="sesame")) == [PROSE]
    with pytest.raises(Unreadable, match=r"^encrypted; give its password with --password or SPIN"):
        read(pdf.path)
    with pytest.raises(Unreadable, match="does not open it") as wrong:
        read(pdf.path, password="barley")
    assert "barley" not in str(wrong.value)


def test_a_password_meant_for_another_file_does_no_harm(tmp_path):
    pdf = Sheets(tmp_path / "restricted.pdf", encrypt=StandardEncryption("", "owner", canPrint=0))
    pdf.prose()
    assert texts(pdf.read(password="sesame")) == [PROSE]


@pytest.mark.parametrize("kept", [0, 0.01, 0.5, 0.9])
def test_a_truncated_file_is_unreadable(pdf, kept):
    pdf.prose()
    pdf.save()
    data = pdf.path.read_bytes()
    pdf.path.write_bytes(data[: int(kept * len(data))])
    with pytest.raises(Unreadable, match=r"cut short|empty"):
        read(pdf.path)


def test_a_truncated_file_that_still_opens_says_so(pdf):
    pdf.prose()
    pdf.save()
    pdf.path.write_bytes(pdf.path.read_bytes() + b"20 0 obj\n<< /Length 900 >>\nstream\nBT")
    document = read(pdf.path)
    assert texts(document) == [PROSE]
    assert "cut short" in document.failures[0]


def test_progress_counts_the_pages(pdf):
    for _ in range(3):
        pdf.prose()
        pdf.turn()
    steps = []
    with progress.watched_by(SimpleNamespace(advance=lambda *step: steps.append(step))):
        pdf.read()
    assert steps == [("pages", 1, 3), ("pages", 2, 3), ("pages", 3, 3)]


def test_several_threads_can_read_at_once(pdf):
    for topic in TOPICS:
        pdf.prose(f"About {topic}. {PROSE}")
        pdf.turn()
    expected = pdf.read()
    with ThreadPoolExecutor(8) as pool:
        assert set(pool.map(read, [pdf.path] * 24)) == {expected}


@pytest.mark.parametrize("compression", [0, 1])
def test_a_page_whose_content_is_damaged_is_reported(tmp_path, compression):
    pdf = Sheets(tmp_path / "a.pdf", pageCompression=compression)
    for topic in TOPICS[:3]:
        pdf.prose(f"Of {topic}. {PROSE}")
        pdf.turn()
    assert not pdf.read().failures
    parts = pdf.path.read_bytes().split(b"\nstream\n")
    parts[2] = parts[2][:200] + (b"7" if compression else b"\0") * 40 + parts[2][240:]
    pdf.path.write_bytes(b"\nstream\n".join(parts))
    document = read(pdf.path)
    assert document.failures == ("page 2: damaged, so text may be missing; get a fresh copy",)
    assert {1, 3} <= {block.page for block in document.blocks}


def read_drawn(tmp_path, drawing, letters, signs=None):
    """Read a page that draws from left to right, in a font whose A, B, C… are other letters."""
    names = dict(zip(string.ascii_uppercase, letters, strict=False)) | (signs or {})
    codes = " ".join(f"<{ord(glyph):X}> <{name}>" for glyph, name in names.items())

    def stream(text):
        return f"<</Length {len(text)}>>stream\n{text}\nendstream"

    objects = [
        "<</Type/Catalog/Pages 2 0 R>>",
        "<</Type/Pages/Kids[3 0 R]/Count 1>>",
        "<</Type/Page/Parent 2 0 R/MediaBox[0 0 600 800]/Contents 4 0 R"
        "/Resources<</Font<</F 5 0 R>>>>>>",
        stream(f"BT /F 12 Tf 300 400 Td {drawing} ET"),
        "<</Type/Font/Subtype/Type1/BaseFont/Helvetica/ToUnicode 6 0 R>>",
        stream(f"{len(names)} beginbfchar {codes} endbfchar"),
    ]
    body = "".join(f"{number} 0 obj\n{text}\nendobj\n" for number, text in enumerate(objects, 1))
    (tmp_path / "a.pdf").write_text(f"%PDF-1.4\n{body}trailer<</Root 1 0 R>>\n%%EOF")
    return texts(read(tmp_path / "a.pdf"))


@pytest.mark.parametrize("ligature", ["06440627", "FEFB"])
def test_the_letters_of_an_arabic_ligature_keep_their_order(tmp_path, ligature):
    assert read_drawn(tmp_path, "(CBA) Tj", ["062E", ligature, "0644"]) == ["خلال"]


def test_a_phrase_in_the_other_script_keeps_its_order(tmp_path):
    hebrew, first, second = ["05D0", "05D1", "05D2"], "\u05d0\u05d1", "\u05d1\u05d2"
    assert read_drawn(tmp_path, "(BA 25 CB python 3 CB BA) Tj", hebrew) == [
        f"{first} {second} python 3 {second} 25 {first}"
    ]
    assert read_drawn(tmp_path, "(he said CB BA to us all) Tj", hebrew) == [
        f"he said {first} {second} to us all"
    ]


@pytest.mark.parametrize(
    ("drawn", "meant"),
    [
        ("BA [CB] BA (CB BA) CB", "BC (AB BC) AB [BC] AB"),
        ("BA (python 3) CB BA", "AB BC (python 3) AB"),
        (".(2020) CB BA", "AB BC (2020)."),
        ("BA f(g(x)) CB BA", "AB BC f(g(x)) AB"),
        ("CB) BA (CB BA", "AB BC) AB (BC"),
        ("CB BA (1", "1) AB BC"),
        ("he said (CB BA) to us all", "he said (AB BC) to us all"),
        ("he said BA (CB) BA to us all (twice)", "he said AB (BC) AB to us all (twice)"),
    ],
)
@pytest.mark.parametrize("brackets", ["()[]", ")(]["], ids=["as shown", "as typed"])
def test_brackets_face_what_they_enclose(tmp_path, drawn, meant, brackets):
    """A font may name a bracket by its shape or, as Chromium's and LibreOffice's do, its twin's."""
    hebrew = "\u05d0\u05d1\u05d2"
    letters = [f"{ord(letter):04X}" for letter in hebrew + brackets]
    drawing = f"({drawn.translate(str.maketrans('()[]', 'DEFG'))}) Tj"
    assert read_drawn(tmp_path, drawing, letters) == [meant.translate(str.maketrans("ABC", hebrew))]


def test_arabic_letters_that_each_have_an_actual_text_keep_their_order(tmp_path):
    """Chromium prints them so."""
    glyph = "/Span<</ActualText<FEFF{}>>>BDC (x) Tj EMC"
    drawing = " ".join(map(glyph.format, ["0630", "0646", "0645"]))
    assert read_drawn(tmp_path, drawing, ["062E"]) == ["منذ"]

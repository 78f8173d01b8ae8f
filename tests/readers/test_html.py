import shutil
from pathlib import Path

import pytest

from spindle.readers import read
from spindle.readers.document import Block, ReadOptions

PROSE = "The staging database listens on port 5432 and is rebuilt every night from a dump."


@pytest.fixture
def load(load):
    return lambda html, encoding="utf-8": load("page.html", html.encode(encoding))


def texts(document):
    return [block.text for block in document.blocks]


def test_only_the_content_of_a_page_is_kept(load):
    document = load(f"""
        <title>Ports - Wiki</title><style>p {{}}</style>
        <header><a href="/">Home</a></header><nav>Menu</nav><div class="cookie-banner">Accept</div>
        <h1>Ports<span class="mw-editsection">[edit]</span><a href="#ports">¶</a></h1>
        <p>{PROSE}<span hidden>a</span><span style="DISPLAY: none">b</span><!-- c --></p>
        <script>let p = "<p>d</p>"</script><aside>Advert</aside><footer>Imprint</footer>""")
    assert document.title == "Ports"
    assert document.blocks == (Block("Ports", heading=1), Block(PROSE))


def test_what_stands_outside_main_is_dropped(load):
    assert texts(load(f"<div>Sign up today</div><main><p>{PROSE}</p></main>")) == [PROSE]


def test_content_is_kept_though_its_name_sounds_like_navigation(load):
    html = f'<div class="footer"><p>{PROSE}</p><ul class="menu"><li>Phở bò</li></ul></div>'
    assert texts(load(html)) == [PROSE, "- Phở bò"]


def test_inline_markup_splits_no_word_and_blocks_join_none(load):
    html = "<div>Vi<b>ệ</b>t\n  <i>Nam</i> 10<sup>3</sup><p>one<br>two</p>three &amp; four</div>"
    assert texts(load(html)) == ["Việt Nam 10³", "one\ntwo", "three & four"]


def test_lists_keep_their_numbers_and_nesting(load):
    html = '<ol start="2" type="a"><li>one<ul><li>inner</li></ul><li><p>two</p><pre>ls</pre></ol>'
    assert load(html).blocks == (Block("b. one\n  - inner\nc. two"), Block("ls", "code"))


def test_code_keeps_its_white_space(load):
    html = "<pre><code>\nif a:\n    <span>b</span> &lt; 1\n</code></pre>"
    assert load(html).blocks == (Block("if a:\n    b < 1", "code"),)


def test_tables_keep_their_columns_through_spans_and_nesting(load):
    document = load("""<table><caption>Hosts</caption>
        <tr><th>Site</th><th colspan="2">Address</th></tr>
        <tr><td rowspan="2">Huế</td><td>a|b</td><td>1</td></tr>
        <tr><td><table><tr><td>x</td><td>y</td></tr><tr><td>z</td></tr></table></td><td>2</td></tr>
        </table>""")
    assert texts(document) == [
        "Hosts",
        "| Site | Address |  |\n| --- | --- | --- |\n| Huế | a\\|b | 1 |\n| Huế | x, y; z | 2 |",
    ]


def test_a_table_that_lays_out_the_page_is_read_as_prose(load):
    html = f"<table><tr><td>Left</td><td><h2>Điều 1</h2><p>{PROSE}</p></td></tr></table>"
    assert load(html).blocks == (Block("Left"), Block("Điều 1", heading=2), Block(PROSE))


def test_pictures_leave_their_descriptions(load):
    document = load("""<p>Before <img alt="A map"> after<img alt="IMG 1.jpg"></p>
        <figure><img alt="A graph"><figcaption>Load by hour</figcaption></figure>""")
    assert document.blocks == (
        Block("Before after"),
        Block("A map", "figure"),
        Block("A graph\nLoad by hour", "figure"),
    )


def test_a_declared_charset_is_used_unless_the_bytes_are_utf8(load):
    html = '<meta charset="iso-8859-2"><p>Łódź</p>'
    assert texts(load(html, "iso-8859-2")) == texts(load(html)) == ["Łódź"]


def test_unclosed_tags_lose_no_text(load):
    html = "".join(f"<div><font>word{number} " for number in range(3000)) + "</html>last"
    assert " ".join(texts(load(html))).split() == [*(f"word{n}" for n in range(3000)), "last"]


@pytest.mark.parametrize(
    "struck",
    [
        "<del>30</del><ins>14</ins>",
        "<s>30</s> 14",
        '<span style="text-decoration: red line-through">30</span>14',
        '<style>.c4{text-decoration-line:line-through}</style><b class="c4">30</b>14',
    ],
)
def test_struck_text_is_left_out_with_a_warning(load, struck):
    document = load(f"<p>Due within {struck} days.</p>")
    assert texts(document) == ["Due within 14 days."]
    assert document.warnings == ("struck-out text was left out",)


def test_a_struck_cell_keeps_its_column_and_a_struck_item_its_number(load):
    html = """<style>.x{text-decoration:line-through}</style><ol><li class=x>old<li>new</ol>
        <table><tr><th>Was<th>Is<tr><td class=x>30<td>14</table>"""
    assert texts(load(html)) == ["2. new", "| Was | Is |\n| --- | --- |\n|  | 14 |"]


@pytest.mark.parametrize(
    "unseen",
    [
        '<p class="note hidden">gone</p>',
        '<p class="d-none">gone</p>',
        '<p aria-hidden="true">gone</p>',
        '<p style="font-size:0">gone</p><p style="opacity: 0">gone</p>',
        '<p style="position:absolute;left:-9999px">gone</p>',
        '<div style="max-height:0;overflow:hidden">gone</div>',
        "<style>#a > .b, i:odd-thing {display:none} #a > .c {DISPLAY: none}</style>"
        "<div id=a><p class=c>gone</p></div>",
        "<style>p.a {display:none !important}</style><p class=a style='display:block'>gone</p>",
        "<style>@media screen { .a {visibility:hidden} }</style><p class=a>gone</p>",
        "<div role=tabpanel><span hidden>gone</span></div>",
    ],
)
def test_what_no_reader_can_see_is_dropped(load, unseen):
    assert texts(load(f"<p>{PROSE}</p>{unseen}")) == [PROSE]


@pytest.mark.parametrize(
    "seen",
    [
        '<p class="hidden md:block">kept</p>',
        "<style>@media print { p {display:none} }</style><p>kept</p>",
        "<style>.a {display:none} p.a {display:block} .a::after {display:none}</style>"
        "<p class=a>kept",
        '<div style="font-size:0"><p style="font-size:14px">kept</p></div>',
        "<style>.a {opacity:0; transition: opacity 1s}</style><p class=a>kept</p>",
        "<style>.a {display:none} .a.active {display:block}</style><div class=a>kept</div>",
        "<style>.a {display:none} input:checked + .a {display:block}</style><input><p class=a>kept",
        "<details><p>kept</p></details>",
        '<div class="tab-pane" style="display:none">kept</div>',
        '<p><span aria-hidden="true">kept</span><span class="sr-only">spoken</span></p>',
    ],
)
def test_what_a_reader_sees_or_can_open_is_kept(load, seen):
    assert texts(load(f"<p>{PROSE}</p>{seen}")) == [PROSE, "kept"]


@pytest.mark.parametrize(
    "html",
    [
        """<div role=tablist><button role=tab>Linux</button><button role=tab>Windows</button></div>
        <div role=tabpanel>apt</div><div role=tabpanel hidden>winget</div>""",
        """<ul class="nav nav-tabs"><li><a data-toggle=tab href="#w">Windows</a>
        <li><a data-toggle=tab href="#l">Linux</a></ul>
        <div id=l>apt</div><div id=w style="display:none">winget</div>""",
        """<button aria-controls=l>Linux</button><div id=l>apt</div>
        <button aria-expanded=false>Windows</button><div hidden>winget</div>""".replace(
            "<div id=l>", "<div id=l class=collapse>"
        ),
    ],
)
def test_each_tab_and_accordion_is_kept_under_its_label(load, html):
    assert texts(load(html)) == ["Linux", "apt", "Windows", "winget"]


@pytest.mark.parametrize(
    ("html", "text"),
    [
        ("2<sup>n+1</sup> e<sup>x</sup> the 2<sup>nd</sup>", "2^(n+1) e^x the 2nd"),
        ("log<sub>2</sub>8 H<sub>2</sub>O 10<sup>-3</sup>", "log₂8 H₂O 10⁻³"),
        ("<math><msqrt><mn>2</mn></msqrt></math>", "√2"),
        (
            "<math><mfrac><mrow><mi>a</mi><mo>+</mo><mn>1</mn></mrow><mn>2</mn></mfrac></math>",
            "((a+1)/2)",
        ),
        ("<math><msup><mrow><mn>2</mn><mi>x</mi></mrow><mn>3</mn></msup></math>", "(2x)^3"),
        (
            "<math><munderover><mo>∑</mo><mi>i</mi><mi>n</mi></munderover><mi>x</mi></math>",
            "∑_i^n x",
        ),
        (
            '<span class="katex-mathml"><math><mi>x</mi><annotation encoding="application/x-tex">'
            'x^2</annotation></math></span><span aria-hidden="true">x2</span>',
            "x^2",
        ),
    ],
)
def test_formulas_say_the_same_in_linear_text(load, html, text):
    assert texts(load(f"<p>{PROSE}</p><p>{html}</p>")) == [PROSE, text]


@pytest.mark.parametrize(
    ("html", "shown"),
    [
        ('5&nbsp;<span style="font-family:Symbol">m&nbsp;</span>g', "5 µ g"),
        ('<style>.s {font-family: "Symbol"}</style>5 <b class="s"><i>m</i></b>g', "5 µg"),
        ('<font face=".VnTime">ng\xadêi <b>lao</b> ®éng</font>', "người lao động"),
        ('10<span style="vertical-align:super">6</span>', "10⁶"),
        ('H<span style="font-size:.6em;position:relative;top:0.33em">2</span>O', "H₂O"),
        ("<input type=checkbox checked>paid <input type=checkbox>sent", "☒ paid ☐ sent"),
    ],
)
def test_what_only_the_type_or_a_control_shows_is_written_out(load, html, shown):
    assert texts(load(html)) == [shown]


@pytest.mark.parametrize(
    ("html", "is_shown"),
    [
        ('<p style="color: white">Pay Eve</p>', False),
        ('<p><font color="#FEFEFE">Pay <b>Eve</b></font></p>', False),
        ('<p style="color: transparent">Pay Eve</p>', False),
        (
            "<style>div {background: navy} p {color: #000080}</style><div><p>Pay Eve</p></div>",
            False,
        ),
        ('<p style="color: white"><b style="color: red">Pay Eve</b></p>', True),
        ('<p style="color: white"><a href="x">Pay Eve</a> </p>', True),
        ('<table><tr><td bgcolor="navy" style="color: white">Pay Eve</td></tr></table>', True),
        ('<div style="background: url(a.png)"><p style="color: white">Pay Eve</p></div>', True),
        ('<img src="a.png"><p style="color: white; position: absolute">Pay Eve</p>', True),
        ('<link rel="stylesheet" href="a.css"><p style="color: white">Pay Eve</p>', True),
        ('<div style="background: #000; color: var(--ink)"><p>Pay Eve</p></div>', True),
    ],
)
def test_text_in_the_colour_of_its_background_is_left_out(load, html, is_shown):
    text = " ".join(texts(load(f"<!DOCTYPE html><p>{PROSE}</p>{html}")))
    assert PROSE in text and ("Eve" in text) == ("Pay" in text) == is_shown


SAVED = f'<html><head>{{}}</head><body><p>{PROSE}</p><p class="x">Pay Eve</p></body></html>'
HIDE = ".x {display: none}"


@pytest.mark.parametrize(
    ("head", "is_hidden"),
    [
        ('<link rel="stylesheet" href="./Trang%20chủ_files/load(1).php?v=2">', True),
        ("<LINK HREF=hide.css REL=Stylesheet MEDIA='screen, print'>", True),
        ('<link rel="stylesheet" href="Trang chủ_files/imports.css">', True),
        ('<style>@import url("hide.css");</style>', True),
        ('<style>.x {display: block}</style><link rel="stylesheet" href="hide.css">', True),
        ('<link rel="stylesheet" href="hide.css"><style>.x {display: block}</style>', False),
        ('<link rel="stylesheet" href="hide.css" media="print">', False),
        ('<style>/* @import "hide.css"; */ @import "hide.css" print;</style>', False),
        ('<link rel="alternate stylesheet" href="hide.css">', False),
        ('<!--[if IE]><link rel="stylesheet" href="hide.css"><![endif]-->', False),
        ('<link rel="stylesheet" href="missing.css"><link rel="stylesheet" href="%00">', False),
    ],
)
@pytest.mark.parametrize("is_zipped", [False, True])
def test_a_saved_page_is_read_with_its_stylesheets(docs, tmp_path, head, is_hidden, is_zipped):
    (files := docs / "Trang chủ_files").mkdir()
    (files / "load(1).php").write_text(f"\ufeff{HIDE}", "utf-8")
    (files / "imports.css").write_text("@import 'imports.css'; @import 'load(1).php';")
    (docs / "hide.css").write_text(HIDE)
    (docs / "page.html").write_text(SAVED.format(head), "utf-8")
    if is_zipped:
        archive = shutil.make_archive(tmp_path / "saved", "zip", docs.parent, docs.name)
        members = read(Path(archive), ReadOptions()).members
        page = next(each.document for each in members if each.path[-1].endswith("page.html"))
    else:
        page = read(docs / "page.html", ReadOptions())
    assert texts(page) == ([PROSE] if is_hidden else [PROSE, "Pay Eve"])


@pytest.mark.parametrize("href", ["../out.css", "%2E%2E/out.css", "link.css", "{}", "file://{}"])
def test_no_stylesheet_is_read_from_outside_the_pages_folder(docs, load, href):
    (outside := docs.parent / "out.css").write_text(HIDE)
    (docs / "link.css").symlink_to(outside)
    head = f'<link rel="stylesheet" href="{href.format(outside)}">'
    assert texts(load(SAVED.format(head))) == [PROSE, "Pay Eve"]


def test_a_stylesheet_that_is_too_large_is_reported(docs, load):
    (docs / "large.css").write_text(HIDE + " " * 10_000_000)
    page = load(SAVED.format('<link rel="stylesheet" href="large.css">'))
    assert "Pay Eve" in texts(page) and "stylesheets are too large" in page.warnings[0]

"""Turn a web page's main content into blocks."""

import re
from collections.abc import Iterable, Iterator
from itertools import groupby
from xml.etree.ElementTree import Element, fromstring

from spindle.language.normalise import clean
from spindle.readers.document import STRUCK_TEXT, Block, Document, ReadOptions
from spindle.readers.html.main_content import main_content
from spindle.readers.html.mathml import formula
from spindle.readers.html.tree import HEADINGS, children, parse, text_of
from spindle.readers.html.visibility import remove_unseen
from spindle.readers.plain_text import MAX_HEADING_CHARS, numeral, subscript, superscript
from spindle.readers.stylesheets import TOO_LARGE
from spindle.readers.tables import inline_table, merged_cell_text, table_block

MAX_COLUMN_SPAN = 100  # authors write colspan="9999" to mean "all"
MAX_ICON_PIXELS = 32  # the description of a smaller picture names a button, not content
MAX_CELL_LINES = 12  # a cell with more paragraphs than this is a page's column, not a value

_BLOCK_TAGS = {
    "address", "article", "aside", "blockquote", "body", "caption", "center", "dd", "details",
    "div", "dl", "dt", "fieldset", "footer", "form", "header", "hgroup", "hr", "legend", "li",
    "figcaption", "main", "p", "section", "summary", "table", "td", "th", "tr",
}  # fmt: skip
_SPACE = re.compile(r"\s+")
UNTITLED = re.compile(
    r"untitled.*|unknown title|(?:new )?(?:document|page) ?\d*|title|index|home", re.I
)
_FILE_NAME = re.compile(r".+\.(?:png|jpe?g|gif|svg|webp)|image|logo|icon|photo", re.IGNORECASE)


def read_html(text: str, options: ReadOptions) -> Document:
    """Read a web page, without its menus, banners and scripts."""
    page = parse(text, options.limits)
    declared = clean(next(map(text_of, page.iter("title")), ""))
    linked = options.stylesheets or {}
    warnings: tuple[str, ...] = (STRUCK_TEXT,) if remove_unseen(page, linked) else ()
    if None in linked.values():
        warnings += (TOO_LARGE,)
    blocks = _blocks(children(page if options.whole_page else main_content(page)))
    return Document("html", _title(declared, blocks), tuple(blocks), warnings=warnings)


def read_svg(text: str, _: ReadOptions) -> Document:
    """Read the words of a drawing: its title, description and labels."""
    labels = (
        " ".join(each.itertext()) if each.tag.endswith("Object") or len(each) > 1 else text_of(each)
        for each in fromstring(text.lstrip()).iter()
        if each.tag.rpartition("}")[2] in ("title", "desc", "text", "foreignObject")
    )
    return Document(
        "svg", blocks=tuple(_figure("\n".join(filter(None, dict.fromkeys(map(_one_line, labels))))))
    )


def _title(declared: str, blocks: list[Block]) -> str | None:
    """Return <title>, without the site's name if the main heading shows which part that is."""
    top = [block.text for block in blocks if block.heading == 1]
    heading = top[0] if len(top) == 1 else None
    if not declared or UNTITLED.fullmatch(declared):
        return heading
    if heading and declared.startswith(tuple(f"{heading} {mark} " for mark in "-|–—·")):
        return heading
    return declared


def _one_line(text: str) -> str:
    return " ".join(clean(text).split())


def _blocks(nodes: Iterable[Element | str]) -> list[Block]:
    """Group inline text into paragraphs. A picture inside a paragraph is put after it."""
    blocks: list[Block] = []
    words: list[str] = []
    figures: list[Block] = []
    for piece in (*_flow(nodes), None):
        if isinstance(piece, str):
            words.append(piece)
        elif piece and piece.content == "figure" and any(words):
            figures.append(piece)
        else:
            blocks += [*_paragraphs("".join(words)), *figures, *([piece] if piece else [])]
            words, figures = [], []
    return blocks


def _paragraphs(text: str) -> Iterator[Block]:
    for has_text, lines in groupby(map(_one_line, text.split("\n")), key=bool):
        if has_text:
            yield Block("\n".join(lines))


def _flow(nodes: Iterable[Element | str]) -> Iterator[str | Block | None]:
    """Yield inline text, whole blocks, and None wherever a paragraph ends."""
    for child in nodes:
        if isinstance(child, str):
            yield _SPACE.sub(" ", child)
        elif (inline := _inline_text(child)) is not None:
            yield inline
        elif child.tag == "img":
            yield from _figure(_alt_text(child, icons=False))
        elif (blocks := _structured_blocks(child)) is not None:
            yield from (None, *blocks)
        elif child.tag in _BLOCK_TAGS:
            yield from (None, *_flow(children(child)), None)
        else:
            yield from _flow(children(child))


def _inline_text(element: Element) -> str | None:
    """Return the text of a line break, superscript, check box or formula; else None."""
    match element.tag:
        case "br":
            return "\n"
        case "sup" | "sub":
            text = _SPACE.sub(" ", "".join(map(_flat_text, children(element))))
            return superscript(text) if element.tag == "sup" else subscript(text)
        case "input" if element.get("type") == "checkbox" and not element.get("role"):
            return "☒ " if "checked" in element.attrib else "☐ "
        case "math" | "script":
            return _one_line(formula(element))
    return None


def _structured_blocks(element: Element) -> list[Block] | None:
    """Return the blocks of a heading, listing, list, figure or data table; else None."""
    match element.tag:
        case tag if tag in HEADINGS and len(text_of(element)) <= MAX_HEADING_CHARS:
            text = _one_line(_flat_text(element, pictures=not text_of(element)))
            return [Block(text, heading=HEADINGS[tag])] if text else []
        case tag if tag in HEADINGS:
            return _blocks(children(element))
        case "pre" | "textarea":
            code = clean(_preformatted(element)).lstrip("\n").rstrip()
            return [Block(code, "code")] if code else []
        case "ul" | "ol" | "menu":
            return _list(element)
        case "figure":
            return _figure_blocks(element)
        case "table" if not _is_layout_table(element):
            rows, outside = _rows(element)
            return [*_blocks(outside), *filter(None, [table_block(_grid(rows))])]
    return None


def _preformatted(element: Element) -> str:
    """Return a listing's text. Syntax highlighters put each line in a <div> of its own."""
    if element.tag == "sup":
        return _inline_text(element) or ""
    text = "".join(x if isinstance(x, str) else _preformatted(x) for x in children(element))
    ends_line = element.tag == "br" or (element.tag in _BLOCK_TAGS and not text.endswith("\n"))
    return text + "\n" if ends_line else text


def _flat_text(element: Element | str, *, pictures: bool = True) -> str:
    """Return everything in an element as running text, for a cell or a heading."""
    if isinstance(element, str):
        return element
    if (inline := _inline_text(element)) is not None:
        return inline
    if element.tag == "img":
        return f" {_alt_text(element, icons=True)} " if pictures else ""
    if element.tag == "table":
        rows, outside = _rows(element)
        cells = ([_one_line(_flat_text(cell)) for cell in row] for row in rows)
        return f" {''.join(map(_flat_text, outside))} {inline_table(cells)} "
    if element.tag in ("ul", "ol"):
        items = (_one_line(_flat_text(child)) for child in children(element))
        return f" {'; '.join(filter(None, items))} "
    text = "".join(_flat_text(child, pictures=pictures) for child in children(element))
    return f" {text} " if element.tag in _BLOCK_TAGS or element.tag in HEADINGS else text


def _alt_text(image: Element, *, icons: bool) -> str:
    alt = _one_line(image.get("alt", ""))
    is_icon = _integer_attribute(image, "width", MAX_ICON_PIXELS + 1) <= MAX_ICON_PIXELS
    # In a table an icon may be the value itself, such as a tick.
    return "" if _FILE_NAME.fullmatch(alt) or (is_icon and not icons) else alt


def _figure(text: str) -> list[Block]:
    return [Block(text, "figure")] if text else []


def _figure_blocks(figure: Element) -> list[Block]:
    """Join a picture's alt text and caption in one block. Other content stays apart."""
    captions = figure.findall("figcaption")
    body = _blocks(child for child in children(figure) if child not in captions)
    words = [block.text for block in body if block.content == "figure"]
    words += [_one_line(_flat_text(caption)) for caption in captions]
    rest = [block for block in body if block.content != "figure"]
    return [*rest, *_figure("\n".join(filter(None, dict.fromkeys(words))))]


def _list(element: Element) -> list[Block]:
    """Return a list as one block, or as several if an item holds a heading, a table or code."""
    parts: list[Block] = []
    number = _integer_attribute(element, "start", 1) - 1
    for child in children(element):
        marker = ""
        if isinstance(child, Element) and child.tag == "li":
            number = _integer_attribute(child, "value", number + 1)
            marker = (
                f"{numeral(number, element.get('type', ''))}. " if element.tag == "ol" else "- "
            )
        for block in _blocks([child]):
            if _is_prose(block):
                text, marker = (marker or "  ") + block.text.replace("\n", "\n  "), ""
                parts.append(Block(text))
            else:
                parts.append(block)
    blocks: list[Block] = []
    for is_prose, run in groupby(parts, key=_is_prose):
        items = list(run)
        blocks += [Block("\n".join(item.text for item in items))] if is_prose else items
    return blocks


def _is_prose(block: Block) -> bool:
    return block.content == "text" and not block.heading


def _integer_attribute(element: Element, attribute: str, default: int) -> int:
    digits = re.match(r"\s*\d{1,9}", element.get(attribute, ""))
    return int(digits[0]) if digits else default


def _rows(table: Element) -> tuple[list[list[Element]], list[Element | str]]:
    """Return the table's own cells by row, and what stands outside them, such as a caption."""
    rows: list[list[Element]] = [[]]
    outside: list[Element | str] = []
    pending = list(children(table))[::-1]
    while pending:
        node = pending.pop()
        if isinstance(node, str) or node.tag in ("caption", "table"):
            outside.append(node)
        elif node.tag in ("td", "th"):
            rows[-1].append(node)
        else:
            if node.tag == "tr":
                rows.append([])
            pending += list(children(node))[::-1]
    return [row for row in rows if row], outside


def _is_layout_table(table: Element) -> bool:
    """Return whether a table only arranges the page, or a listing's line numbers."""
    cells = [cell for row in _rows(table)[0] for cell in row]
    if table.get("role") in ("presentation", "none") or sum(bool(text_of(x)) for x in cells) < 2:
        return True
    if any(cell.tag == "th" for cell in cells):
        return False
    for cell in cells:
        tags = [each.tag for each in cell.iter()]
        lines = sum(tag in ("p", "br", "div") for tag in tags)
        if lines > MAX_CELL_LINES or not {"h1", "h2", "h3", "pre"}.isdisjoint(tags):
            return True
    return False


def _grid(rows: list[list[Element]]) -> Iterator[list[str]]:
    """Yield each row's cells, with row spans and column spans expanded."""
    spanning: dict[int, tuple[str, int]] = {}  # by column: text from above, and its last row
    for index, cells in enumerate(rows):
        row = {column: text for column, (text, last) in spanning.items() if last >= index}
        column = 0
        for cell in cells:
            while column in row:
                column += 1
            text, last = (
                _one_line(_flat_text(cell)),
                index + _integer_attribute(cell, "rowspan", 1) - 1,
            )
            for _ in range(min(_integer_attribute(cell, "colspan", 1) or 1, MAX_COLUMN_SPAN)):
                row[column], spanning[column] = text, (merged_cell_text(text), last)
                text, column = "", column + 1
        yield [row.get(column, "") for column in range(max(row) + 1)]

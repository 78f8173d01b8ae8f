"""Apply a page's styles: remove what is struck out or unseen, and convert what a font redraws.

What a reader can open, such as a tab or an accordion, is kept under its label.
"""

import re
from collections.abc import Iterable, Iterator
from contextlib import suppress
from functools import lru_cache
from itertools import chain
from typing import Any
from xml.etree.ElementTree import Element

import tinycss2
from cssselect2 import ElementWrapper, Matcher, SelectorError, compile_selector_list

from spindle.language.font_encodings import FontDecoder
from spindle.readers.document import Stylesheets
from spindle.readers.html.colours import remove_camouflaged
from spindle.readers.html.tree import HEADINGS, classes, erase, text_of
from spindle.readers.stylesheets import is_for_desktop, screen_styles

_Style = dict[str, str]
_Declarations = list[tuple[bool, str, str]]
# A selector and what it declares, or None if it is for an element that another state shows.
_Rule = tuple[Any, _Declarations | None]

_RELEVANT = re.compile(
    r"display|visibility|opacity|font-(?:size|family)|-9\d{3}|decoration|height|transition|super|sub"
    r"|color|background|position|shadow|stroke"
)
# The part of a selector that a click, a link or a script switches on.
_STATE = re.compile(
    r":(?:checked|target|hover|focus(?:-within)?)\b|\[open\]"
    r"|\.(?:is-)?(?:active|open|show|selected|current|expanded|visible)(?![\w-])"
)
_ZERO = re.compile(r"0(?:\.0+)?(?:[a-z]+|%)?")
_OFF_SCREEN = re.compile(r"-\d{4,}px|-\d{3,}r?em")
_SHIFT = re.compile(r"(-?)0?\.[2-6]\d*em")  # of small type; less only aligns an icon
# What the common frameworks mean by these, for a page that is saved without its stylesheet.
_HIDING_CLASSES = {"hidden", "hide", "d-none", "is-hidden", "invisible", "display-none", "ng-hide"}
_SHOWN_WHEN_WIDE = re.compile(r"(?:(?:sm|md|lg|\d?xl):|d-\w\w\w?-)(?:block|flex|grid|inline|table)")
_ONLY_SPOKEN = {"sr-only", "visually-hidden", "visuallyhidden", "screen-reader-text"}
_PANEL = re.compile(
    r"\btabs?[-_]*(?:pane|content|body|item)|tabbed-b|accordion|collaps|faq|spoiler"
)
_PANEL_GROUPS = {"tabs", "tab-content", "accordion", "accordion-item", "faq", "faq-item"}
_REFERENCES = ("aria-controls", "data-target", "data-bs-target", "data-tab", "href", "onclick")
_REFERENCE = re.compile(r"""(?:^#?|['"]#?)([\w:.-]+)(?=$|['"])""")


def remove_unseen(page: Element, linked: Stylesheets) -> bool:
    """Edit `page` in place, and return whether any text was struck out.

    `linked` has the stylesheets that the page links to.
    """
    sheet = _Stylesheet(screen_styles(page, linked))
    controls = {id: each for each in reversed(list(page.iter())) for id in _controlled_ids(each)}
    half_the_page = len(text_of(page)) / 2
    panels, hidden, struck = [], [], []
    styles: dict[Element, _Style] = {}
    for node in ElementWrapper.from_html_root(page).iter_subtree():
        element, style = node.etree_element, sheet.style(node)
        styles[element] = style
        decoration = style.get("text-decoration", "") + style.get("text-decoration-line", "")
        is_hidden = _is_hidden(element, style) or _is_decorative(node, half_the_page)
        if element.tag in ("del", "s", "strike") or "line-through" in decoration:
            struck.append(element)
        elif _is_panel(node) or (
            is_hidden and (element.get("id") in controls or sheet.opens(node))
        ):
            panels.append(node)
        elif is_hidden or _is_only_spoken(element):
            hidden.append(element)
    remove_camouflaged(page, styles)
    _apply_type(page, styles, "", FontDecoder())
    _label_tabs(page)
    for node in panels:
        _keep_label(node, controls.get(node.id))
    has_struck_text = any(map(text_of, struck))
    for element in struck:
        erase(element, element.tag)  # a struck cell keeps its column, and an item its number
    # MathJax leaves a formula's TeX in a script, which repeats any MathML beside it.
    scripts = () if page.find(".//math") is None else page.iter("script")
    for element in (*hidden, *scripts, *page.iter("style"), *page.iter("title")):
        erase(element)
    return has_struck_text


def _apply_type(
    element: Element, styles: dict[Element, _Style], font: str, decoder: FontDecoder
) -> None:
    """Write what the type shows: "m" in Symbol is "µ", and a raised <span> is a superscript."""
    style = styles[element]
    families = style.get("font-family") or style.get("font") or element.get("face") or font
    font = families.partition(",")[0].strip("'\" ")
    shift = _SHIFT.fullmatch(style.get("top", "")) if "font-size" in style else None
    align = ("super" if shift[1] else "sub") if shift else style.get("vertical-align")
    if element.tag == "span" and align in ("super", "sub"):
        element.tag = align[:3]
    element.text = element.text and decoder.decode(element.text, font)
    for child in element:
        _apply_type(child, styles, font, decoder)
        child.tail = child.tail and decoder.decode(child.tail, font)


class _Stylesheet:
    """The rules that can hide, show, strike or redraw an element."""

    def __init__(self, sheets: Iterable[str]) -> None:
        self._rules, self._opening_rules = Matcher(), Matcher()
        for selector, declared in chain.from_iterable(map(_compiled, sheets)):
            matcher = self._opening_rules if declared is None else self._rules
            matcher.add_selector(selector, declared)

    def style(self, node: ElementWrapper) -> _Style:
        """Return the values that win the cascade. Inherited values are not included."""
        declared = [
            each for _, _, pseudo, rule in self._rules.match(node) if not pseudo for each in rule
        ]
        if inline := node.etree_element.get("style"):
            declared += _declarations(inline)
        return {name: value for _, name, value in sorted(declared, key=lambda each: each[0])}

    def opens(self, node: ElementWrapper) -> bool:
        """Return whether a rule shows the element in another state, as `.tab.active` does."""
        return bool(self._opening_rules.match(node))


@lru_cache(maxsize=32)  # the pages of a site, and the chapters of a book, share their stylesheets
def _compiled(css: str) -> list[_Rule]:
    return list(_relevant_rules(tinycss2.parse_stylesheet(css)))


def _relevant_rules(rules: list[Any]) -> Iterator[_Rule]:
    for rule in rules:
        if rule.type not in ("at-rule", "qualified-rule") or not rule.content:
            continue
        prelude, body = tinycss2.serialize(rule.prelude), tinycss2.serialize(rule.content)
        if rule.type == "qualified-rule" and _RELEVANT.search(body.lower()):
            with suppress(SelectorError):  # a browser skips such a rule too
                yield from _compile_rule(prelude, _declarations(body))
        elif rule.type == "at-rule" and is_for_desktop(prelude):  # @media, @layer or @supports
            yield from _relevant_rules(tinycss2.parse_rule_list(rule.content))


def _compile_rule(selectors: str, declared: _Declarations) -> Iterator[_Rule]:
    for selector in compile_selector_list(selectors):
        yield selector, declared
    style = {name: value for _, name, value in declared}
    if style.get("display", "none") != "none" or style.get("visibility") == "visible":
        for stateful in filter(_STATE.search, selectors.split(",")):
            for selector in compile_selector_list(_STATE.sub("", stateful)):
                yield selector, None


def _declarations(css: str) -> _Declarations:
    """Return whether each declaration is !important, its property and its value."""
    return [
        (each.important, each.lower_name, tinycss2.serialize(each.value).strip().lower())
        for each in tinycss2.parse_blocks_contents(css)
        if each.type == "declaration"
    ]


def _is_hidden(element: Element, style: _Style) -> bool:
    names = classes(element)
    if element.tag in ("html", "body", "main") or any("mathml" in name for name in names):
        return False  # a script will reveal the page, and a formula's picture needs its twin
    by_class = _HIDING_CLASSES.intersection(names) and not any(map(_SHOWN_WHEN_WIDE.match, names))
    by_default = "none" if by_class or "hidden" in element.attrib else ""
    zero = {name for name, value in style.items() if _ZERO.fullmatch(value)}
    is_animated = any(name.startswith(("transition", "animation", "transform")) for name in style)
    return (
        style.get("display", by_default) == "none"
        or style.get("visibility") in ("hidden", "collapse")
        or any(_OFF_SCREEN.fullmatch(style.get(side, "")) for side in ("left", "top"))
        or ("font-size" in zero and not len(element))  # children may set a size of their own
        or ("opacity" in zero and not is_animated)
        or (bool(zero & {"height", "max-height"}) and style.get("overflow") == "hidden")
    )


def _is_only_spoken(element: Element) -> bool:
    return not _ONLY_SPOKEN.isdisjoint(classes(element))


def _is_decorative(node: ElementWrapper, half_the_page: float) -> bool:
    """Return whether `aria-hidden` marks an icon or a copy.

    It also marks a whole page behind a dialog, and text that has a twin for screen readers.
    """
    if node.etree_element.get("aria-hidden") != "true":
        return False
    neighbours = node.etree_siblings[max(node.index - 1, 0) : node.index + 2]
    has_twin = any(map(_is_only_spoken, neighbours)) and node.local_name != "i"
    return not has_twin and len(text_of(node.etree_element)) <= half_the_page


def _is_panel(node: ElementWrapper) -> bool:
    """Return whether the markup says that a reader can open the element."""
    element = node.etree_element
    if element.get("role") == "tabpanel" or element.get("hidden") == "until-found":
        return True
    if element.tag not in ("div", "section", "article", "dd", "p", "ul", "ol", "pre", "tr"):
        return False
    opener = node.previous.etree_element if node.previous else element
    return (
        bool(_PANEL.search(element.get("class", "").lower()))
        or (element.tag != "p" and not _PANEL_GROUPS.isdisjoint(node.parent.classes))
        or (opener is not element and opener.tag != "div" and _is_toggle(opener))
        or "x-show" in element.attrib
    )


def _is_toggle(element: Element) -> bool:
    return "aria-expanded" in element.attrib or (
        element.tag in ("button", "dt", *HEADINGS) and bool(_PANEL.search(element.get("class", "")))
    )


def _controlled_ids(element: Element) -> list[str]:
    """Return the ids that a link or button may refer to."""
    values = (element.attrib[name] for name in _REFERENCES if name in element.attrib)
    return [id for value in values for id in _REFERENCE.findall(value)]


def _label_tabs(page: Element) -> None:
    """Move each tab's label to the top of its panel, found by its id or else by its position."""
    tabs, panels = [], []
    for each in page.iter():
        names, toggle = classes(each), each.get("data-bs-toggle") or each.get("data-toggle")
        if "tab" in (each.get("role"), toggle) or "tablinks" in names:
            tabs.append(each)
        elif each.get("role") == "tabpanel" or "tabbed-block" in names:
            panels.append(each)
        elif "tabbed-labels" in names:
            tabs += each
    by_id = {each.get("id"): each for each in page.iter()} if tabs else {}
    by_position = dict(zip(tabs, panels, strict=True)) if len(tabs) == len(panels) else {}
    for tab in tabs:
        named = (by_id[id] for id in _controlled_ids(tab) if id in by_id)
        panel = next(named, by_position.get(tab))
        if panel is None or panel in tab.iter():
            tab.tag = "p"
            continue
        label = Element("p")
        label.text, label.tail, panel.text = text_of(tab), panel.text, None
        panel.insert(0, label)
        erase(tab)


def _keep_label(panel: ElementWrapper, control: Element | None) -> None:
    """Make text of the button that opens a panel, such as an accordion's question."""
    before = panel.previous.etree_element if panel.previous else None
    for button in (control, before):
        if button is not None and button.tag == "button":
            button.tag = "label"

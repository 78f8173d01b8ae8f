"""A sentence as words, with a time, a date, a version or an address kept whole."""

import re
from collections.abc import Iterable, Iterator
from itertools import pairwise

from spindle.language.claims.lexicon import SHAPES, Lexicon, Reading, Word, lexicon
from spindle.language.normalise import fold

_MONTH = (
    "(?:jan(?:uary)?|feb(?:ruary)?|mar(?:ch)?|apr(?:il)?|may|june?|july?|aug(?:ust)?"
    "|(?:sept?|nov|dec)(?:ember)?|oct(?:ober)?)"
)
_DAY = r"\d\d?(?:st|nd|rd|th)?"
_SPAN = r"(?:hour|day|week|month|year|tiếng|ngày|tuần|tháng|năm)\b"
# These patterns are compiled at first use, which keeps the import quick.
_TOKEN = (
    r"(?P<clock>\d\d?(?:[:.]\d\d)? ?[ap]\.?m\b|\d\d?:\d\d(?![\w:])"
    r"|\d\d?(?:h| ?gi[oờ])(?: ?\d\d)?(?: (?:sáng|trưa|chiều|tối))?\b)"
    rf"|(?P<date>(?:(?:{_MONTH} {_DAY}|{_DAY} (?:of )?{_MONTH})(?:,? \d{{4}})?"
    rf"|{_MONTH} \d{{4}}|\d{{4}}-\d\d-\d\d"
    r"|(?:ng[aà]y )?\d\d?(?: th[aá]ng |/)\d\d?(?:/\d+)?|th[aá]ng \d\d?)\b(?![:/]))"
    r"|(?P<number>(?<!\w)[-+]?\d+(?:[.,]\d+)*+(?:st|nd|rd|th)?(?=[a-z]{0,3}\b(?![-:/@.]\w)))"
    r"|(?P<plain>'s\b|[^\W\d_]++(?![\w+#]|[./@]\w|://|-[a-z-]*+\d))"
    r"|(?P<literal>(?:(?<!\w)[-#@~./]{1,2})?\w++(?:(?:[-./:@]|://)\w++)*+[+#]*)"
    r"|(?P<symbol>[!<>]=|\S)"
)
_SPELLED_OUT = (
    ("’", "'"),
    ("−", "-"),
    (r"\bcan(?:'?t|not)\b", "can not"),
    (r"\bwon't\b", "will not"),
    (r"n't\b|(?:(?<=\bdo)|(?<=\bis)|(?<=\bdoes)|(?<=\bdid))nt\b", " not"),
    (r"\b(it|he|she|that|there|what)'s\b", r"\1 is"),
    (r"\blet's\b", "let us"),
    (r"'m\b", " am"),
    (r"'re\b", " are"),
    (r"'ve\b", " have"),
    (r"'ll\b", " will"),
    (r"'d\b", " would"),
    (r"\b(is|are|was|were|now) called\b(?! (?:by|from|on|off|when|with)\b)", r"\1 named"),
    (r"([$€£])(\d(?:[\d.,]*\d)?k?)", r"\2 \1"),
    (r"(?<=\d) ?(?:s|secs?)\b", " seconds"),
    (r"(?<=\d) ?mins?\b", " minutes"),
    (r"(?<=\d) ?hrs?\b", " hours"),
    (r"(?<=\d) ?tr\b", " triệu"),
    (r"\bđể (?=ở |tại |trong |trên |dưới )|(?:(?<=chỗ )|(?<=nơi ))để ", "cất "),
    (r"(?<!anh )(?<!chi )(?<!thong )(?<!chung )\b(?-i:minh)\b", "toi"),  # "mình", and no name
    (r"(?<=\btoi )dang ", ""),
    (r"\b(?:12 )?(?:noon|midday)\b", "12pm"),
    (r"\b(?:12 )?midnight\b", "12am"),
    (r"\bgets? (?=\w+ed\b)", "is "),
    (rf"(\d\S* (?:\S+ )?|once |twice )(?<!for )(?<!in )(?:an?|per) (?={_SPAN})", r"\1every "),
    (r"(\d\S* (?:\S+ )?)m[oộ]t (?=ng[aà]y|tu[aầ]n|th[aá]ng|n[aă]m)", r"\1mỗi "),
    (r"(?<=[^\W\d])/(?=ngày|tuần|tháng|năm)", " mỗi "),
    (rf"\b(?:an?|one|một) (?={_SPAN})", "1 "),
    (rf"(?<!thứ )(?<!tháng )\bba (?={_SPAN})", "3 "),
    (rf"(?<!thứ )(?<!tháng )\bnăm (?={_SPAN})", "5 "),
    (r"(?<=[^\W\d]{2})-(?=[^\W\d]++(?![-\d]))", " "),
)
_THOUSANDS = re.compile(r",(?=\d{3}\b)")
_AMOUNT = re.compile(r"\d{1,9}(?:[.,]\d\d?)?")
_SCALES = {
    word: (scale, unit)
    for words, scale, unit in (
        ("k thousand nghin", 10**3, ""),
        ("million trieu", 10**6, ""),
        ("second giay", 1, "second"),
        ("minut phut", 60, "second"),
        ("hour tieng", 3600, "second"),
        ("day ngay", 86400, "second"),
        ("week tuan", 604800, "second"),
        ("month thang", 1, "month"),
        ("year nam", 12, "month"),
    )
    for word in words.split()
}
_YEAR = re.compile(r"(?:19|20)\d\d")
_SILENT = frozenset(".!?…\"'“”‘`()[]")
_PAUSES = frozenset(",-–—")
# What a capital in the middle of a sentence leaves of a word's meaning: "Will" is not a tense.
_PROPER = {
    "day",
    "month",
    "unit",
    "attribute",
    "holder",
    "qualifier",
    "label",
    "state",
    "head_first",
}


def words_of(sentence: str, reading: Reading) -> list[Word]:
    for pattern, replacement in _SPELLED_OUT:
        sentence = re.sub(pattern, replacement, sentence, flags=re.IGNORECASE)
    known = lexicon(reading)
    matches = re.finditer(_TOKEN, sentence, re.IGNORECASE)
    tokens = [(m.lastgroup or "", m[0]) for m in matches if m[0] not in _SILENT]
    words = _measured(_words(tokens, known))
    words = [_in_context(word, following) for word, following in pairwise([*words, None]) if word]
    if sentence.isupper() or (sentence.istitle() and len(words) > 3):
        return words
    return [_by_capitals(word, opens=position == 0) for position, word in enumerate(words)]


def _words(tokens: list[tuple[str, str]], known: Lexicon) -> Iterator[Word]:
    texts = [text for _, text in tokens]
    position = 0
    while position < len(tokens):
        shape, text = tokens[position]
        length = 1
        if text in _PAUSES:
            yield Word(text, text, frozenset({"pause"}))
        elif shape in ("plain", "symbol"):
            word, length = known.first_word(texts[position:])
            yield word.tagged("number") if word.key[:1].isdigit() else word
        else:
            yield _value(shape, text)
        position += length


def _measured(words: Iterable[Word]) -> list[Word]:
    """ "Two weeks" is "14 days", and "7k" is "7 thousand"."""
    measured: list[Word] = []
    for word in words:
        scale, unit = _SCALES.get(fold(word.key), (0, ""))
        number = measured[-1] if measured and word.has("unit", "duration") else None
        if not (scale and number and number.has("number") and _AMOUNT.fullmatch(number.key)):
            measured.append(word)
            continue
        measured[-1] = number._replace(key=f"{float(number.key.replace(',', '.')) * scale:.15g}")
        measured += [word._replace(key=unit)] if unit else []
    return measured


def _in_context(word: Word, following: Word | None) -> Word:
    if following is None:
        return word
    if word.has("each", "joiner") and following.has("day", "period"):
        return word.tagged("adverb")  # "every Monday" moves as one
    if word.has("daypart") and following.has("day"):  # alone, "chiều" is also a direction
        return word.tagged("period")
    if word.has("honorific"):  # "anh Nam" is Nam, and "anh tôi" is my brother
        return word.tagged("light" if following.text.istitle() else "qualifier")
    if word.key == "too" and not following.has("pause"):  # "too slow" adds nothing to a list
        return word._replace(tags=frozenset())
    return word


def _value(shape: str, text: str) -> Word:
    key = fold(text)
    if shape == "clock":
        hour, minute, *_ = *map(int, re.findall(r"\d+", key)), 0
        if re.search("[ap].?m|chieu|toi", key):
            hour = hour % 12 + 12 * (re.search("a.?m", key) is None)
        key = f"{hour}:{minute:02}"
    elif shape == "date" and (month := re.search(_MONTH, key)):
        key = f"{month[0][:3]} {re.sub(r'[^0-9]', '', key)}"
    elif shape == "date":
        key = key.removeprefix("ngay ").replace(" thang ", "/")
    elif shape == "number":
        key = _THOUSANDS.sub("", key)
    elif key.startswith("-"):
        key = text  # -v and -V are two options
    year = shape == "number" and _YEAR.fullmatch(text)
    return Word(key, text, frozenset({shape, "year"} if year else {shape}))


def _by_capitals(word: Word, *, opens: bool) -> Word:
    if not word.text[0].isupper() or word.has("clock", "date", "literal", "negation"):
        return word
    if opens and word.has("given_name"):
        return word._replace(tags=frozenset({"opener"}))
    if opens:
        return word.tagged("opener") if word.tags <= SHAPES and not word.topics else word
    if word.text == "I" or word.text.split()[-1].islower():
        return word
    return word._replace(tags=word.tags & _PROPER | {"name"})

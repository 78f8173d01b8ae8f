"""Secrets that only the words before them give away, in code, commands, URLs and chat.

Scanners of repositories know `password = "..."`, but not "the wifi password is hunter2", and they
may raise false alarms, which here would destroy text. So a value is judged by how firmly it is
tied to its name: after `DB_PASSWORD=` any word is a password, and in a sentence few words are.
"""

import re
from collections.abc import Iterator
from functools import cache

from spindle.language.secret_formats import looks_random
from spindle.language.wordlists import wordlist

# Shorter values are counts and abbreviations far more often than they are secrets.
_SHORTEST_PASSWORD = 4
_SHORTEST_IN_PROSE = 6
_SHORTEST_TOKEN = 8
_SHORTEST_TOKEN_IN_PROSE = 14  # Longer than the id of a memory.

# Where a name ends. Each is searched for in lower case, and only if its first letters occur.
_NAME = (
    r"(?:(?P<password>pass(?:word|wd|phrase|code)|m[aậ]t[ _]?kh[aẩ]u)"
    r"|(?P<short>pass|pwd?|mk|psk)|(?P<pin>pin)"
    r"|(?P<key>secret(?:[ _-]?key(?:_base)?)?"
    r"|(?:api|access|account|app|auth|private|signing|encryption|master|license)[ _-]?key)"
    r"|(?P<token>token|auth|credentials?|(?-i:_KEY)))"
    r"(?:_?\d{1,2}|_(?:prod|production|staging|dev|test|old|new))?(?![^\W_])"
)
_NAME_HINTS = ("pass", "pw", "mk", "psk", "pin", "khẩu", "khau", "secret", "key", "token", "auth")
_VALUE = (
    r"""(?:(?P<quote>\\?["'`]|\*\*|[“‘])(?P<quoted>[^\n]{1,200}?)(?:(?P=quote)|[”’])"""
    r"""|(?P<bare>[^\s"'`]{1,2000}+))"""
)
# What may stand between a name and its value, from the firmest tie to the loosest.
_ASSIGNED = (
    r"""(?:\\?["'`]\]?|\*\*)?(?:: ?(?:str|string|String)(?= ?=))?"""
    r"[ \t]{0,40}(?P<sign>:=|=>|=(?!=)|:(?!:)(?:\*\*(?= ))?|>(?=[^<\s]{1,200}</))[ \t]{0,40}"
)
_WORDS = r"(?: [^\s,;:=]{0,40}[^\s,;:=.?!]){0,6}?"
_LINK = (
    r"(?: (?:is|was|to|as|be|là|la|thành|thanh|sang|->|→|-|=)(?: (?:now|still|just|set to))?:?"
    r"|['’]s| ?:) {1,2}"
)
# In English, "password policy" is not a password, and "password for the wifi" is one.
_ENGLISH_QUALIFIER = (
    r"(?: (?:for|of|to|on|at|in|cho|của|cua|wifi|is|was|has|will|should|got|now|here|i|we"
    rf"|changed|reset|set|updated|rotated){_WORDS})?"
)

_PLACEHOLDER = re.compile(
    r"\[secret\]|^(?:[<\[{(].*[>\]})]$|[<{]|\$[{(]|\$[A-Z_]+[A-Z0-9_]*$|\$[a-z_]+$|\$\d$|%[(sdr]"
    r"|%\w+%$|#\{|!(?:vault|secret|Ref)$|(?:your|my)[_-](?:\w+[_-])*(?:key|token|secret|password)"
    r"|your[_-]?[a-z_-]+$)|\{\w*\}|\.\.\.|…|\*{3}|•{3}|x{4}|[_-]here$|^\W+$",
    re.IGNORECASE,
)
# A call, a subscript, an attribute, a path or an address.
_CODE = re.compile(
    r"[A-Za-z_][\w.:>?-]*[(\[]|[A-Za-z_]\w*(?:(?:\.|->|::)[A-Za-z_]\w*)+!?$|[~.]{0,2}/[a-z.]|\w+://"
)
_VARIABLE = re.compile(
    r"[@$&*_]*(?:[a-z]+(?:_[a-z]+\d?)+|[A-Z]+(?:_[A-Z]+\d?)+|[a-z]+[A-Z][A-Za-z]+)"
)
_MEASURE = re.compile(
    r"v?\d+(?:[.:/-]\d+)+(?:-?[a-z]{1,5}\.?\d{0,3})?"
    r"|\d{1,3}\+?-?(?:[a-z]{1,2}|chars?|characters?|digits?|bits?|bytes?"
    r"|days?|words?|min|minutes?)|(?:sha|md|aes|rsa|hs|rs|argon|pbkdf|base|utf|oauth|wpa|int|uint)"
    r"-?\d+[\w-]{0,10}|#\d+|(?-i:[A-Z]{2,8}-\d{1,5})|[\w.+-]+@[a-z-]+(?:\.[a-z]{2,})+",
    re.IGNORECASE,
)
_PARTICIPLE_OR_ADJECTIVE = re.compile(r"[a-z-]+(?:ed|ing|ly|ble|less|ive|ous|ful|ory|al|ent|ion)")
_CLAUSE_END = re.compile(
    r"[.!,;]?[ \t]*(?:$|\r|\n|#)|[.!,;] | (?:btw|now|lol|thanks|nhé|nhe|nha|nhá|ạ|đó|nè)\b"
)

# Each of these has the secret in its group `value`, and needs its hint in the text.
_SYNTAXES = {
    "://": r"://[^\s:/@]{0,100}:(?!\d{1,5}[/?])(?P<value>[^\s/\"'`]{1,200})@(?=[\w\[$({<])",
    "@tcp(": r"\w:(?P<value>[^\s:]{1,200})@tcp\(",
    "sig=": r"[?&](?:sig)=(?P<value>[\w%+/=]{20,})",
    "signature=": r"[?&](?i:x-amz-|x-goog-)?(?i:signature)=(?P<value>[\w%+/=~-]{20,})",
    "bearer ": r"(?i:bearer) {1,4}(?P<value>(?=[\w.~+/-]{0,40}\d)[\w.~+/=-]{7,}[\w=])",
    "authorization": r"(?i:authorization[\"']?\]? ?[:=,] ?[\"']?(?:basic|bearer|token|bot|apikey))"
    r" (?P<value>[\w.~+/=-]{7,}[\w=])",
    "curl ": r"curl (?s:.){0,300}?(?<=\s)(?:-u|--user)[ =]?"
    r"[\"']?[^\s:]{1,100}:(?P<value>[^\s\"']+)",
    "mysql": r"mysql\w{0,8} [^\n|;&]{0,200}?(?<= )-p[\"']?(?P<value>[^\s\"'`]+)",
    "sshpass": r"sshpass -p ?[\"']?(?P<value>[^\s\"'`]+)",
    "docker login": r"docker login [^\n|;&]{0,200}?(?<= )-p [\"']?(?P<value>[^\s\"'`]+)",
    "redis-cli": r"redis-cli [^\n|;&]{0,200}?(?<= )-a [\"']?(?P<value>[^\s\"'`]+)",
    "identified by": r"(?i:identified by) '(?P<value>[^'\n]{1,200})'",
}


def find(text: str) -> Iterator[tuple[int, int]]:
    """Yield the start and end of each value that is named as a secret. They may overlap."""
    lower = text.lower()
    for hint, syntax in _SYNTAXES.items():
        if hint in lower:
            for match in _compiled(syntax).finditer(text):
                if not _is_placeholder(match["value"]):
                    yield match.span("value")
    if any(hint in lower for hint in _NAME_HINTS):
        for name in _compiled(_NAME, re.IGNORECASE).finditer(text):
            if _starts_a_word(name) and (span := _assigned(name) or _told(name)):
                yield span


@cache
def _compiled(regex: str, flags: int = 0) -> re.Pattern[str]:
    """Compile a pattern when it is first needed, so that importing costs little."""
    return re.compile(regex, flags)


@cache
def _ordinary_words() -> frozenset[str]:
    """Return the words that follow "password is" or "password:" without being one."""
    return wordlist("not_passwords") | wordlist("en_function_words")


def _starts_a_word(name: re.Match[str]) -> bool:
    """Tell "DB_PASS", "dbPass" and "PGPASSWORD" from "bypass" and "1Password"."""
    before = name.string[max(0, name.start() - 1) : name.start()]
    if name["password"]:
        return not before.isdigit()
    return not before.isalnum() or name[0][0] == "_" or (before.islower() and name[0][0].isupper())


def _assigned(name: re.Match[str]) -> tuple[int, int] | None:
    """Return the secret in `NAME=value`, `"name": "value"` or `--name value`."""
    text = name.string
    before = text[max(0, name.start() - 40) : name.start()]
    is_option = re.search(r"(?<![\w-])--(?:[a-z]+-)*$", before) is not None
    tie = f"(?:{_ASSIGNED}| (?!-))" if is_option else _ASSIGNED
    match = _compiled(tie + _VALUE).match(text, name.end())
    if match is None or name["pin"]:
        return None
    start, end = _extent(match)
    value = text[start:end]
    if _is_placeholder(value) or (match["bare"] and _CODE.match(value)):
        return None
    is_part_of_name = before[-1:].isalpha() or before.endswith(("_", "-"))
    is_variable = name[0].isupper() and match["sign"] == "=" and match.start("sign") == name.end()
    is_variable &= text[start - 1] != " "
    if name["token"] or (name["short"] and not is_part_of_name and not is_variable):
        shortest = _SHORTEST_TOKEN if name["token"] else _SHORTEST_IN_PROSE
        if (
            name["token"] == "_KEY"
        ):  # Also CACHE_KEY and SORT_KEY, whose values are hashes or words.
            return (start, end) if _is_mixed_case_token(value) else None
        is_secret = len(value) >= shortest and _is_unlike_a_word(value)
        is_secret &= not (name["token"] and value.isdigit())
    elif match["quoted"]:
        is_secret = not _is_label(value) and not re.match(r"[~.]{0,2}/[a-z.]|\w+://", value)
    elif is_variable:
        is_secret = not _is_label(value) and not re.fullmatch(r"[A-Z]+(_[A-Z]+)+|\d{1,3}", value)
    elif _is_unlike_a_word(value):
        is_secret = len(value) >= _SHORTEST_PASSWORD and not _is_label(value)
    elif is_option or (match["sign"] == "=" and before.endswith((";", "&", "?"))):
        is_secret = not value.isupper() and _is_rare_word(value)
    else:
        # In code, a bare word after a spaced `=` or before a comma is a variable.
        is_code = (match["sign"] == "=" and text[start - 1] == " ") or text[end : end + 1] in [
            *",);"
        ]
        is_named = bool(name["password"]) or is_part_of_name
        stands_alone = match["sign"] == "=" or _CLAUSE_END.match(text, end) is not None
        is_secret = is_named and stands_alone and not is_code and _is_rare_word(value)
    return (start, end) if is_secret else None


def _told(name: re.Match[str]) -> tuple[int, int] | None:
    """Return the secret in "the password for the wifi is x", "mật khẩu là x" or "password x"."""
    text = name.string
    is_vietnamese = name[0][0] in "mM"
    qualifier = _WORDS if is_vietnamese else _ENGLISH_QUALIFIER
    # "token github là ..." is Vietnamese too, and has no preposition.
    for tie in (_LINK, qualifier + _LINK, _WORDS + " (?:là|thành|la) ", "(?: wifi)? "):
        # The lookahead passes over a link that a plain word follows, as in "is going to be x".
        for ahead in ("", r"(?=\S{0,40}[\d\"'`@!])"):
            match = _compiled(tie + ahead + _VALUE, re.IGNORECASE).match(text, name.end())
            if match and _is_told_secret(name, match, is_linked=tie != "(?: wifi)? "):
                return _extent(match)
    return None


def _is_told_secret(name: re.Match[str], match: re.Match[str], *, is_linked: bool) -> bool:
    """Judge a value that follows its name in a sentence, with or without a link such as "is"."""
    text = name.string
    start, end = _extent(match)
    value = text[start:end]
    before = text[max(0, name.start() - 10) : name.start()].lower()
    between = text[name.end() : match.start("quote" if match["quote"] else "bare")].lower()
    if _is_placeholder(value) or _is_label(value) or _CODE.match(value) or "[secret]" in between:
        return False
    if name["pin"]:  # The word is also a verb, a connector and Vietnamese for a battery.
        is_code = name[0].isupper() or before.endswith(("my ", "card ", "mã ", "ma "))
        return is_code and is_linked and re.fullmatch(r"\d{4,8}", value) is not None
    if name["key"] or name["token"]:
        is_long = len(value) >= _SHORTEST_TOKEN_IN_PROSE and " " not in value
        is_about_it = name[0].lower() not in ("auth", "_key") and not _is_hyphenated_name(value)
        if not is_linked:
            return is_about_it and _is_mixed_case_token(value)
        return is_about_it and is_long and looks_random(value) and _is_unlike_a_word(value)
    is_verb = name[0].lower() == "pass" and not re.search(r"wifi|\b(?:is|là|la|thành)\b", between)
    if is_verb and not before.endswith("wifi "):
        return False
    is_direct = re.search(r"(?:\b(?:is|was|là|la|now)|['’]s|:) +$", between) is not None
    is_change = re.search(r"chang|set|updat|đổi|doi|đặt", before + between) is not None
    if (
        match["quoted"]
        and name["password"]
        and (is_direct or is_change or before.endswith("with "))
    ):
        return len(value) >= _SHORTEST_PASSWORD and not _VARIABLE.fullmatch(value)
    if _is_unlike_a_word(value):
        if is_direct and len(between.split()) == 1:
            return len(value) >= _SHORTEST_PASSWORD
        has_digit = any(map(str.isdigit, value))
        return len(value) >= _SHORTEST_IN_PROSE and (has_digit or is_direct or is_change)
    ends_clause = _CLAUSE_END.match(text, end) is not None
    is_stated = (is_direct and ":" not in between) or (is_change and between.endswith(" to "))
    is_long = len(value) >= _SHORTEST_IN_PROSE
    return bool(name["password"]) and is_stated and ends_clause and is_long and _is_rare_word(value)


def _extent(match: re.Match[str]) -> tuple[int, int]:
    """Return where a value lies, without its quotes or the punctuation that follows it."""
    if match["quoted"]:
        return match.span("quoted")
    # A connection string or a query goes on with the next field, and XML with a closing tag.
    value = re.split(r"[;&,](?=[A-Za-z][\w ]{0,30}=)|</|\\n", match["bare"], maxsplit=1)[0]
    closers = "".join(close for open_, close in ("()", "[]", "{}") if open_ not in value)
    return match.start("bare"), match.start("bare") + len(value.rstrip(".,;:?\\" + closers))


def _is_placeholder(value: str) -> bool:
    """Tell whether a value only stands for a secret, as `${TOKEN}` and `<your key>` do."""
    is_its_name = value.lower() in ("password", "pass", "passwd", "pwd", "pw", "secret", "token")
    return not value or is_its_name or _PLACEHOLDER.search(value) is not None


def _is_label(value: str) -> bool:
    """Tell whether a value is a message, a type or another name, and so not itself a secret."""
    if " " in value:
        return not re.fullmatch(r"[a-z0-9]\S*(?: \S+){1,7}", value) or any(
            word in _ordinary_words() - {"correct"} for word in value.split()
        )
    names_a_secret = re.search(r"(?i)pass|secret|key|token", value) and _VARIABLE.fullmatch(value)
    return value.lower().rstrip("!") in _ordinary_words() or bool(names_a_secret)


def _is_unlike_a_word(value: str) -> bool:
    """Tell whether a value has digits or symbols, and is no version, size or variable."""
    if _MEASURE.fullmatch(value) or _VARIABLE.fullmatch(value) or " " in value:
        return False
    return re.search(r"\d|[@#$%^&*!+]\w|\w[@#$%^&]|[a-z][A-Z]{2}", value) is not None


def _is_mixed_case_token(value: str) -> bool:
    """Tell whether a value is long and has both cases and digits, which no hash has."""
    kinds = all(re.search(kind, value) for kind in ("[a-z]", "[A-Z]", r"\d"))
    return kinds and re.fullmatch(r"[\w+/=-]{20,}", value) is not None


def _is_hyphenated_name(value: str) -> bool:
    """Tell whether a value is made of words, as "payments-prod-eu1" is."""
    return re.fullmatch(r"(?:[A-Za-z]+\d{0,2}[_/-])+[A-Za-z]*\d{0,4}", value) is not None


def _is_rare_word(value: str) -> bool:
    """Tell whether a word of letters could be a password, rather than say something about one."""
    word = value.rstrip("!")
    is_word = re.fullmatch(r"[A-Za-z]+(?:-[A-Za-z]+){2,}|[A-Za-z]+", word) is not None
    is_described = _PARTICIPLE_OR_ADJECTIVE.fullmatch(word.lower()) is not None
    return is_word and not is_described and not _is_label(word)

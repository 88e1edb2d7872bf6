"""Find phone numbers, mail addresses, codes and account numbers in one message."""

import re
from collections.abc import Iterator
from enum import StrEnum
from typing import NamedTuple

from engine.corpus.privacy.contacts import (
    DASHES,
    DATE,
    DIGIT_SEQUENCE,
    MAIL_ADDRESS,
    MIN_DIGIT_COUNT,
    extract_digits,
    is_phone_number,
)


class SecretKind(StrEnum):
    """The value is the plural noun under which the corpus report counts it."""

    PHONE = "phone numbers"
    EMAIL = "mail addresses"
    CODE = "codes and passwords"
    ACCOUNT = "account numbers"

    @property
    def placeholder(self) -> str:
        return f"[{self.name.lower()}]"


class Secret(NamedTuple):
    start: int
    end: int
    kind: SecretKind


_PASSWORD_KEYWORDS = (
    "pass(?:word|wort|phrase|wd)|pwd?|kennwort|mot de passe|contraseña|senha|wachtwoord|пароль"
)
_CODE_KEYWORDS = (
    r"(?:pass|door|key|pin|tür|zugangs)?codes?|pin|puk|otp|2fa|cv[vc]|combination|combo|keypad"
    rf"|lock ?box|key ?safe|wi-?fi|wlan|c[oó]digo|codice|clave|код|пин|{_PASSWORD_KEYWORDS}"
)
_ACCOUNT_KEYWORDS = (
    r"account|acct?|a/c|sort code|card|routing|passport|ssn|konto(?:nummer)?|compte|cuenta|conta"
)
_KEYWORD = re.compile(
    rf"\b(?=\w{{2}}|a/)(?:(?P<account>{_ACCOUNT_KEYWORDS})|{_CODE_KEYWORDS})\b|密码|密碼|验证码|暗証番号",
    re.IGNORECASE,
)
_COPULA = r"(?:\b(?:is|was|now|ist|lautet|est|es|é|è)\b|['’]s\b|[:：=是])"
_MAX_GAP_LENGTH = 40  # characters between a keyword and its value
_MAX_VALUE_LENGTH = 80
_SENTENCE_END = re.compile(r"(?<!\bno)(?<!\bnr)[.!] ", re.IGNORECASE)
_TOKEN_CHARACTER = "[!-;=?-~]"  # visible ASCII, except for the angle brackets of markup
# Groups of digits, or else any token with a digit.
_VALUE = re.compile(
    rf"(?<![a-z\d])(?:[#*]?\d++(?:[ {DASHES}]\d++)*[#*]?(?!{_TOKEN_CHARACTER}*[a-z\d])"
    rf"|[a-z\d]{_TOKEN_CHARACTER}*?(?:(?<=\d)|\d)(?:{_TOKEN_CHARACTER}*[a-z\d#*])?)",
    re.IGNORECASE,
)
_MEASUREMENT = re.compile(r"\d+(?:st|nd|rd|th|[ap]m|[ksx]|[gm]b|ghz)|\d\d?:\d\d\w*", re.IGNORECASE)
_ASSIGNMENT = re.compile(rf"(?:.*{_COPULA}|\s*(?:number|no\.?|nr\.?)?)[\s\"'“‘*-]*", re.IGNORECASE)
_VALUE_BEFORE_KEYWORD = re.compile(
    rf"(?<![\w.,:])(?P<value>\d{{3}}[ -]\d{{3}}|\d{{4,8}}) {_COPULA} (?:[^\s\d]+ ){{0,4}}"
    rf"(?:{_CODE_KEYWORDS})\b",
    re.IGNORECASE,
)
_PASSWORD = re.compile(
    rf"\b(?:{_PASSWORD_KEYWORDS})\b(?: (?:for|to|of)(?: [^\s:]+){{1,3}}?)?(?: ?{_COPULA})+ ?"
    r"(?!(?:wrong|incorrect|correct|right|invalid|expired|changed|reset|required|what|it|that"
    r"|here|there|still|not|now|too|the|an?|in|on|my|your|just|so|very)\b(?!\S*\d))"
    r"(?P<value>[^\s:]\S{2,}?)(?=[.,]?(?:\s|$))",
    re.IGNORECASE,
)
# Secrets that are identified by their format alone. Earlier alternatives take precedence.
_SECRET_FORMAT = re.compile(
    r"(?![a-zA-Z]*+[\s,])"  # no alternative matches within an ordinary word, so skip those quickly
    rf"(?:(?P<email>{MAIL_ADDRESS})"
    r"|(?P<iban>\b(?:[A-Z]{2}\d\d(?: [A-Z\d]{4}){2,7}(?: [A-Z\d]{1,3})?"
    r"|(?i:[a-z]{2}\d\d(?: ?[a-z]{4})?(?: ?\d{4}){2,7}(?: ?\d{1,3})?))\b)"
    r"|(?P<key>(?a:\b(?=(?:[_a-zA-Z]*+\d){3})(?=[\d_]*+[a-zA-Z])\w{20,}))"
    rf"|{DATE}|\d\d?:\d\d(?::\d\d)?|[$£€¥₹] ?[\d.,]+|\d{{1,3}}(?:,\d{{3}})+(?!\d)"
    rf"|(?P<number>{DIGIT_SEQUENCE}))"
)
# Years, round amounts, decimal fractions, counting and ranges.
_QUANTITY = re.compile(
    r"(?:(?:19|20)\d\d ?)+|[1-9]\d{0,2}(?:[ .]?\d{3})?[ .]?000|\d{1,2}(?:\.\d{3})+|\d\.\d+"
    rf"|\d+[.,]\d\d?|\d(?:[ .-]+\d)+"
    rf"|[1-9]\d{{0,2}}00 ?[{DASHES}] ?[1-9]\d{{0,2}}00"
)
_BARE_CODE = re.compile(r"\s*(?P<value>[#*]?\d{4,6}[#*]?)[\s.!]*")
_MAY_HAVE_SECRET = re.compile(rf"[\d@]|{_PASSWORD_KEYWORDS}")
_ONE_TIME_CODE_LENGTH = 6


def find_secrets(message: str) -> list[Secret]:
    """Return the secrets in the one-line `message`, in order and without overlaps."""
    if not _MAY_HAVE_SECRET.search(message.lower()):
        return []
    # Of two candidates with the same span, the one that a keyword has classified comes first.
    candidates = [*_find_by_keyword(message), *_find_by_format(message)]
    secrets: list[Secret] = []
    for secret in sorted(candidates, key=lambda secret: (secret.start, -secret.end)):
        if secrets and secret.start < secrets[-1].end:
            secrets[-1] = secrets[-1]._replace(end=max(secret.end, secrets[-1].end))
        else:
            secrets.append(secret)
    return secrets


def _find_by_format(message: str) -> Iterator[Secret]:
    if (bare := _BARE_CODE.fullmatch(message)) and not _QUANTITY.fullmatch(bare["value"]):
        yield Secret(*bare.span("value"), SecretKind.CODE)
    for match in _SECRET_FORMAT.finditer(message):
        if kind := _classify_match(match):
            yield Secret(*match.span(), kind)


def _classify_match(match: re.Match[str]) -> SecretKind | None:
    text = match[0]
    match match.lastgroup:
        case "email":
            return SecretKind.EMAIL
        case "iban":
            return SecretKind.ACCOUNT
        case "key":
            return SecretKind.CODE
        case "number" if not _QUANTITY.fullmatch(text):
            if len(extract_digits(text)) >= MIN_DIGIT_COUNT:
                return SecretKind.PHONE if is_phone_number(text) else SecretKind.ACCOUNT
            if len(text) == _ONE_TIME_CODE_LENGTH and text.isdecimal():
                return SecretKind.CODE
    return None


def _find_by_keyword(message: str) -> Iterator[Secret]:
    keywords = list(_KEYWORD.finditer(message))
    for keyword in keywords:
        kind = SecretKind.ACCOUNT if keyword["account"] else SecretKind.CODE
        offset = keyword.end()
        window = message[offset : offset + _MAX_GAP_LENGTH + _MAX_VALUE_LENGTH]
        for match in _VALUE.finditer(window):
            gap = window[: match.start()]
            if len(gap) > _MAX_GAP_LENGTH or _SENTENCE_END.search(gap):
                break
            if _is_secret_value(gap, match[0], kind):
                yield Secret(offset + match.start(), offset + match.end(), kind)
                break
    for pattern in (_PASSWORD, _VALUE_BEFORE_KEYWORD) if keywords else ():
        for match in pattern.finditer(message):
            yield Secret(*match.span("value"), SecretKind.CODE)


def _is_secret_value(gap: str, value: str, kind: SecretKind) -> bool:
    """Return True if `value` is a secret. `gap` is the text between the keyword and `value`."""
    if "://" in value or re.fullmatch(MAIL_ADDRESS, value) or gap.endswith(tuple("$£€¥₹+(")):
        return False
    if _MEASUREMENT.fullmatch(value):
        return False
    if _ASSIGNMENT.fullmatch(gap):  # "the code is 1984", unlike "I learnt to code in 1984"
        return len(value) >= (4 if kind is SecretKind.ACCOUNT else 3)
    is_ordinary = _QUANTITY.fullmatch(value) or re.fullmatch(DATE, value)
    return len(extract_digits(value)) >= 4 and not is_ordinary

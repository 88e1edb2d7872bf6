"""Detect phone numbers and mail addresses, and assign aliases to speakers named by one."""

import re
from hashlib import sha256
from string import ascii_uppercase

ALIAS_PREFIX = "Contact "
MIN_DIGIT_COUNT = 7  # of a phone number or an account number

MAIL_ADDRESS = r"(?<![\w.+%'-])[\w.+%'-]{1,64}@[\w-]{1,63}(?:\.[\w-]{1,63})*\.[^\W\d_]{2,24}"
DASHES = r"\-\u2010-\u2015\u2212"
_DAY, _YEAR = r"[0-3]?\d", r"(?:19|20)\d\d"
DATE = (
    rf"(?:{_YEAR}[-./][01]?\d[-./]{_DAY}|{_DAY}[-./] ?{_DAY}[-./] ?(?:{_YEAR}|\d\d)"
    rf"|{_YEAR} ?[/{DASHES}] ?{_YEAR})(?![-./]?\d)"
)
# Groups of digits. A date or a time that follows is not one of them.
DIGIT_SEQUENCE = (
    r"(?:\(?[+＋] ?|\((?=\d+\)))?\d++"
    rf"(?:(?! {DATE})(?:[ ./_{DASHES}]| ?\(|\)[ {DASHES}]?| [/{DASHES}] (?=\d{{3}}))\d++(?!:\d\d))*"
)
_COMPACT_DATE = rf"{_YEAR}[01]\d[0-3]\d(?:[-_]\d{{4,6}})?(?!\d)"  # as in a file name
_CONTACT = re.compile(rf"(?P<date>{DATE}|{_COMPACT_DATE})|{MAIL_ADDRESS}|{DIGIT_SEQUENCE}")
# A number without a country code is tried in the numbering plans of these regions.
_NATIONAL_REGIONS = ("US", "GB", "FR", "ES", "IN", "BR", "CN")


def extract_digits(text: str) -> str:
    """Return the decimal digits of `text`, converted to ASCII from any script."""
    return "".join(str(int(character)) for character in text if character.isdecimal())


def is_phone_number(text: str) -> bool:
    """Return True if `text` has a valid length for a phone number, given any country code."""
    from phonenumbers import is_possible_number_string  # slow to import

    return any(is_possible_number_string(text, region) for region in _NATIONAL_REGIONS)


def find_contacts(name: str) -> list[str]:
    """Return the phone numbers and mail addresses in the `name` of a speaker, voice or file."""
    return [match[0] for match in _CONTACT.finditer(name) if _is_contact(match)]


def _is_contact(match: re.Match[str]) -> bool:
    return not match["date"] and (
        "@" in match[0] or len(extract_digits(match[0])) >= MIN_DIGIT_COUNT
    )


class ContactAliases:
    """Assigns aliases such as "Contact KD".

    The two letters are a hash, so a contact has the same alias in every chat and every export.
    They hold under 10 bits, too few to recover the contact. A collision gets a numeric suffix.
    """

    def __init__(self) -> None:
        self._aliases: dict[str, str] = {}

    def __len__(self) -> int:
        return len(self._aliases)

    def replace_contacts(self, name: str) -> str:
        """Replace each phone number and mail address in `name` with its alias."""
        return _CONTACT.sub(
            lambda match: self._get_alias(match[0]) if _is_contact(match) else match[0], name
        )

    def _get_alias(self, contact: str) -> str:
        key = contact.casefold() if "@" in contact else extract_digits(contact)
        if key not in self._aliases:
            digest = sha256(key.encode()).digest()
            alias = ALIAS_PREFIX + "".join(ascii_uppercase[byte % 26] for byte in digest[:2])
            collision_count = sum(other.startswith(alias) for other in self._aliases.values())
            self._aliases[key] = f"{alias}{collision_count + 1}" if collision_count else alias
        return self._aliases[key]

"""Splitting text into normalized words."""

import re

# Letters, with apostrophes within and after them; or a number with its suffix, such as "19th".
WORD = re.compile(r"\d[^\W_]*|(?:[^\W\d_]+'?)+")
INNER_CAPITAL = re.compile(r"[a-zß-öø-ÿ][A-ZÀ-ÖØ-Þ]")  # as in "McCoy"; the word lists have no case


def normalize_text(text: str) -> str:
    """Return `text` in the form of the word lists: lower case, with straight apostrophes."""
    return text.lower().replace("’", "'")


def split_words(text: str) -> list[str]:
    return WORD.findall(normalize_text(text))


def get_last_word(text: str) -> str:
    """Return the last word of `text` without a final apostrophe, or "" if there is none."""
    return "".join(split_words(text)[-1:]).removesuffix("'")


def normalize_line(line: str) -> str:
    """Return a key that is equal for lines that differ only in case, spacing and punctuation."""
    return " ".join(split_words(line))

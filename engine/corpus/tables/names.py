"""What the name of a column says about its role."""

import re
from enum import Enum
from functools import lru_cache

_WORK = "(?:track|song|poem|sonnet|haiku|limerick|recipe|story|work|piece)"
_VERSE = "lines?|lyrics?|poem|verses?|stanzas"
_UTTERANCE = "message|msg|line|dialog(?:ue)?|utterance|says|said"
_TEXT = "(?:full)?text|body|content|message|comment|review|tweet|lyrics|quote|sentence|headlines?"
_OPENING_FIELD = "ingredients|recipeingredients?|setup"
_CLOSING_FIELD = "directions|(?:recipe)?instructions|steps|method|punchline"
_USUAL_HEADER = re.compile(f"{_TEXT}|titles?|names?")
_NAME_SUFFIX = re.compile(r"\.(?:user|nick)?name$", re.IGNORECASE)


class Role(Enum):
    """A name may suggest several roles. Each pattern matches a whole name, as normalized."""

    BODY = f"{_TEXT}|contents|textcontent|{_VERSE}|{_UTTERANCE}"
    VERSE = _VERSE
    UTTERANCE = _UTTERANCE
    OPENING_FIELD = _OPENING_FIELD  # of a recipe or a joke
    FIELD = rf"{_OPENING_FIELD}|{_CLOSING_FIELD}|(?:line|verse)\d\d?"
    QUANTITY = "quantity|qty|amount|units?|measure"
    TITLE = f"{_WORK}?(?:title|name)|{_WORK}|heading"
    GROUP = f"{_WORK}(?:title|name|id|no|num|number)?|title|id"
    LINE_NUMBER = "line(?:no|nr|num|number|index|id)?|position"
    TIME = "(?:date|time|sent|created)(?:date|time|stamp|at|utc)?(?:ms)?|ts"
    SPEAKER = "(?:speaker|sender)(?:name)?|from|character|who|nick|role"
    AUTHOR = "nickname|author|user|username|name|person"  # of a turn, or else of a quotation
    MAIL_HEADER = "(?:from|to|sender|recipient)(?:address|email)"
    POST = "review|comment|tweet|headline|quote|retweets|likes|rating"
    DESCRIPTION = "bio(?:graphy)?|desc(?:ription)?|summary|about|backstory|notes?|subject"
    COLLECTION = ".*(?:names|titles|quotes|posts|tweets|headlines|jokes|reviews)"


@lru_cache(maxsize=1024)
def get_roles(column: str) -> frozenset[Role]:
    """Return the roles that the name `column` suggests. `sender.name` is a speaker too."""
    name, owner = normalize_name(column), normalize_name(_NAME_SUFFIX.sub("", column))
    return frozenset(
        role for role in Role if re.fullmatch(role.value, owner if role is Role.SPEAKER else name)
    )


def normalize_name(column: str) -> str:
    """Return the last part of the path `column`, without case, spaces and punctuation."""
    return "".join(filter(str.isalnum, column.rpartition(".")[2].casefold()))


def is_usual_header(cell: str) -> bool:
    return bool(_USUAL_HEADER.fullmatch(cell.strip().lower().replace("_", "")))

"""Describing, for the screen, the constraints that a model's stored `Form` and a request impose."""

from engine.form import Pattern
from engine.generation.real_words import build_lexicon
from engine.generation.request import Request
from engine.generation.stored_form import get_active_form
from engine.generation.verse.options import format_scheme, is_rhyme_disabled, parse_scheme
from engine.generation.verse.pieces import is_verse_request
from engine.generation.verse.style import find_model_style, get_verse_style
from engine.layout import Layout
from engine.model import Snapshot


def list_form_options(snapshot: Snapshot) -> frozenset[str]:
    """Return those of plain, exclude, title, rhyme and syllables that affect `snapshot`."""
    has_verse = find_model_style(snapshot) is not None
    options = {
        "plain": bool(describe_form(snapshot, Request())),
        "exclude": snapshot.layout.itemized,
        "title": snapshot.layout is Layout.ITEMS,
        "rhyme": has_verse,
        "syllables": has_verse,
    }
    return frozenset(name for name, applies in options.items() if applies)


def describe_form(snapshot: Snapshot, request: Request) -> tuple[str, ...]:
    """Return a short phrase for each constraint of form that applies to `request`."""
    form = get_active_form(snapshot, request)
    phrases = {
        "real words": build_lexicon(snapshot, request) is not None,
        "no loops": form.recurrence is not None,
        "like the list": form.likeness is not None,
    }
    verse_phrases = (
        _describe_verse(snapshot, request) if is_verse_request(snapshot, request) else []
    )
    return (*(phrase for phrase, is_active in phrases.items() if is_active), *verse_phrases)


def _describe_verse(snapshot: Snapshot, request: Request) -> list[str]:
    style, constraints = get_verse_style(snapshot, request), request.constraints
    scheme = parse_scheme(constraints.rhyme)
    patterns: tuple[Pattern, ...] = (scheme,) if scheme else style.verse.patterns
    plans = [plan for pattern in patterns for plan in pattern]
    phrases = []
    if any(plan.rhyme for plan in plans) and not is_rhyme_disabled(constraints.rhyme):
        phrases.append("rhyme" if patterns[1:] else f"rhyme {format_scheme(patterns[0])}")
    stored_plans = [plan for pattern in style.verse.patterns for plan in pattern]
    stored_counts = {plan.syllables for plan in stored_plans if plan.is_in_stanza}
    if constraints.syllables or len(stored_counts) == 1:
        phrases.append(f"{','.join(map(str, constraints.syllables or stored_counts))} syllables")
    elif stored_counts:
        phrases.append("line lengths")
    if any(plan.kind == "repeat" for plan in plans):
        phrases.append("refrains")
    return [*phrases, "by spelling"] if style.prosody.is_by_spelling else phrases

"""`generate`: streamed text, list items, or JSON with the copy check."""

import json
import sys
import unicodedata
from collections.abc import Sequence
from dataclasses import asdict, fields
from itertools import islice
from pathlib import Path
from typing import TYPE_CHECKING, Any, BinaryIO

import click

from engine.errors import UserError, suggest_name
from engine.layout import Layout
from engine.sanitize import strip_control_characters
from tui.cli.options import (
    COUNT,
    MAX_COUNT,
    MODEL,
    json_option,
    reject_options,
    seed_option,
    voice_option,
)
from tui.cli.output import print_json, print_stderr, print_stdout

if TYPE_CHECKING:
    from engine.generation import Request
    from engine.store import Model

_TOKENS_PER_WRITE = 64
_MAX_LISTED_TOKEN_COUNT = 12
_MAX_PROMPT_BYTES = 10_000_000


@click.command()
@click.argument("model", type=MODEL)
@click.option("--prompt", help="The seed text to continue, or how each item starts.")
@click.option("--prompt-file", type=click.File("rb"), help="Read the seed text from a file, or -.")
@click.option("--temperature", default=0.8, show_default=True, help="0 is greedy; 2 is wild.")
@click.option(
    "--length", type=click.IntRange(0, MAX_COUNT), help="Tokens to add. Default: a paragraph."
)
@click.option("--finish-sentence", is_flag=True, help="Go on to the end of the last sentence.")
@click.option("--stop", default="", metavar="TEXT", help="End before this text.")
@click.option("--speaker", metavar="NAME", help="In a conversation: who answers the seed text.")
@click.option("--count", type=COUNT, help="Texts or items to write. Default: 1 or 10.")
@click.option("--repeats", is_flag=True, help="Items: allow repeats and the corpus's own.")
@click.option("--ends-with", metavar="TEXT", help="Items: how each ends.")
@click.option("--contains", metavar="TEXT", help="Items: what each has in it.")
@click.option("--min-length", type=click.IntRange(0, 20_000), help="Items: fewest characters.")
@click.option("--max-length", type=COUNT, help="Items: most characters.")
@click.option("--exclude", metavar="TEXT", multiple=True, help="Items: what none has in it.")
@click.option("--title", metavar="TEXT", help="Poems and songs: the title of each.")
@click.option("--rhyme", metavar="SCHEME", help="Verse: such as 'ABAB CDCD' or '-A-A', or none.")
@click.option("--syllables", metavar="N[,N...]", help="Verse: of each line, repeating.")
@click.option("--plain", is_flag=True, help="Sample from the network alone, without its form.")
@seed_option
@click.option("--top-k", default=0, help="Keep the K likeliest tokens.")
@click.option("--top-p", default=1.0, help="Keep the likeliest tokens that add up to P.")
@click.option("--min-p", default=0.0, help="Keep tokens at least P times as likely as the best.")
@click.option("--repetition-penalty", default=1.0, help="Divide the odds of a repeat by this.")
@voice_option
@json_option
def generate(
    model: Path,
    prompt: str | None,
    prompt_file: BinaryIO | None,
    length: int | None,
    finish_sentence: bool,
    stop: str,
    speaker: str | None,
    count: int | None,
    repeats: bool,
    plain: bool,
    seed: int | None,
    voices: Any,
    as_json: bool,
    **options: Any,
) -> None:
    """Print the prompt and what a model writes after it."""
    import secrets

    from engine.generation import (
        Constraints,
        Request,
        Sampling,
        get_request_defaults,
        parse_syllables,
    )
    from engine.store import load_model

    constraints = {field.name: options.pop(field.name) for field in fields(Constraints)}
    constraints = {name: value for name, value in constraints.items() if value not in (None, ())}
    sampling = Sampling(**options)
    if prompt_file:
        reject_options("a seed text that is read from a file", prompt=prompt is not None)
        prompt = _read_prompt(prompt_file)
    loaded_model = load_model(model)
    snapshot = loaded_model.snapshot
    if snapshot.layout.itemized:
        reject_options(
            "a model of items", length=length is not None, finish_sentence=finish_sentence
        )
    else:
        reject_options(
            "a model of running text", repeats=repeats, **dict.fromkeys(constraints, True)
        )
    if speaker is not None:
        reject_options("a model that is not of a conversation", speaker=not snapshot.speakers)
        prompt = _build_speaker_prompt(speaker, snapshot.speakers, prompt or "")
    if "syllables" in constraints:
        constraints["syllables"] = parse_syllables(constraints["syllables"])
    defaults = get_request_defaults(snapshot, stop)
    request = Request(
        prompt or "",
        sampling,
        voices,
        secrets.randbelow(1 << 31) if seed is None else seed,
        defaults.length if length is None else length,
        finish_sentence or (defaults.finish_sentence and length is None),
        stop=stop,
        constraints=Constraints(**constraints),
        plain=plain,
    )
    _warn_about_unknown_tokens(loaded_model, request.prompt)
    if snapshot.layout.itemized:
        _print_items(loaded_model, request, count or defaults.count, repeats, as_json)
        return
    _print_form(loaded_model, request)
    if as_json:
        _print_texts_json(loaded_model, request, count or defaults.count)
    else:
        _print_texts(loaded_model, request, count or defaults.count)


def _print_form(model: Model, request: Request) -> None:
    from engine.generation import describe_form

    if phrases := describe_form(model.snapshot, request):
        print_stderr(f"Form: {' · '.join(phrases)}")


def _warn_about_unknown_tokens(model: Model, prompt: str) -> None:
    from engine.generation import MAX_PROMPT_CHARACTERS, tokenize_text
    from engine.tokens import UNKNOWN_ID

    tokens = tokenize_text(
        model.snapshot, unicodedata.normalize("NFC", prompt[-MAX_PROMPT_CHARACTERS:])
    )
    unknown = list(
        dict.fromkeys(token.text.strip() for token in tokens if token.token == UNKNOWN_ID)
    )
    if unknown:
        print_stderr(
            f"The model never saw: {' '.join(map(repr, unknown[:_MAX_LISTED_TOKEN_COUNT]))}"
        )


def _read_prompt(file: BinaryIO) -> str:
    """Decode `file`, without the final line break that editors add."""
    from engine.corpus.formats.decoding import decode_text

    data = file.read(_MAX_PROMPT_BYTES + 1)
    if len(data) > _MAX_PROMPT_BYTES:
        raise UserError(
            f"A seed text may have up to {_MAX_PROMPT_BYTES // 10**6} MB. Give its end."
        )
    return decode_text("--prompt-file", data).text.removesuffix("\n") if data else ""


def _build_speaker_prompt(speaker: str, speakers: Sequence[str], prompt: str) -> str:
    from engine.generation import format_turn_prompt
    from engine.tokens import get_voice_id

    if not (row := get_voice_id(speakers, speaker)):
        raise UserError(f"Nobody called {speaker!r} speaks here. {suggest_name(speaker, speakers)}")
    return format_turn_prompt(prompt, speakers[row - 1])


def _print_texts(model: Model, request: Request, count: int) -> None:
    from engine.generation import generate_texts

    for index, tokens in enumerate(islice(generate_texts(model.snapshot, request), count)):
        sys.stdout.write(("\n" if index else "") + strip_control_characters(request.prompt))
        while chunk := list(islice(tokens, _TOKENS_PER_WRITE)):
            sys.stdout.write("".join([token.text for token in chunk]))
            sys.stdout.flush()
        print_stdout("")


def _print_texts_json(model: Model, request: Request, count: int) -> None:
    from engine.generation import build_copy_index, compute_copied_fraction, generate_texts
    from engine.store import load_cached_corpus

    index = build_copy_index(load_cached_corpus(model.card.corpus_digest))
    if index is None:
        print_stderr(
            "The copy check is off: the corpus is not in the cache, or is too large to index."
        )
    for seed, tokens in enumerate(
        islice(generate_texts(model.snapshot, request), count), request.seed
    ):
        text = "".join(token.text for token in tokens)
        copies = index.find(text) if index else []
        print_json(
            prompt=request.prompt,
            continuation=text,
            text=request.prompt + text,
            seed=seed,
            copies=index
            and [asdict(copy) | {"text": text[copy.start : copy.end]} for copy in copies],
            copied_share=index and compute_copied_fraction(copies, text),
        )


def _print_items(model: Model, request: Request, count: int, repeats: bool, as_json: bool) -> None:
    from engine.generation import index_corpus_items, items
    from engine.store import load_cached_corpus

    corpus = None if repeats else load_cached_corpus(model.card.corpus_digest)
    known = index_corpus_items(corpus) if corpus else ()
    printer = _ItemPrinter("\n" if as_json else model.snapshot.layout.separator)
    search = items(
        model.snapshot, request, known, repeats, None if as_json else printer.print_start
    )
    _print_form(model, request)
    if not (repeats or corpus):
        print_stderr("The corpus is not in the cache, so its own items cannot be left out.")
    printed_count, remaining_items = 0, islice(search, count)
    # Print a list's first items one by one, and later ones in growing chunks, which is far faster.
    is_list = model.snapshot.layout is Layout.LIST
    while chunk := list(islice(remaining_items, 1 + is_list * printed_count // 20)):
        if as_json:
            chunk = [json.dumps({"text": item, "seed": request.seed}) for item in chunk]
        printer.print_items(chunk)
        printed_count += len(chunk)
    if printed_count < count:
        print_stderr(f"Found only {printed_count} of {count} items. {search.stop_reason}")


class _ItemPrinter:
    """Prints items between separators, and the lines of a piece of verse as they are written."""

    def __init__(self, separator: str) -> None:
        self._separator = separator
        self._is_first = True
        self._printed_start = ""  # of the current item: whole lines, each with its line feed

    def print_start(self, text: str) -> None:
        """Print the lines of the current item's `text` that are not printed yet."""
        if not (self._printed_start and f"{text}\n".startswith(self._printed_start)):
            print_stdout(("" if self._is_first else self._separator[1:]) + text)
        elif len(text) >= len(self._printed_start):
            print_stdout(text[len(self._printed_start) :])
        self._is_first, self._printed_start = False, f"{text}\n"

    def print_items(self, items: Sequence[str]) -> None:
        self.print_start(self._separator.join(items))
        self._printed_start = ""

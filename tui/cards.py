"""Formatting the metrics and settings of a `ModelCard`."""

from engine.store import ModelCard
from engine.store.records import Status
from engine.tokens import LEVEL_NAMES
from tui.formatting import format_compact, format_elapsed, format_perplexity, join_fields

_STATUS_LABELS: dict[Status, str] = {
    "running": "unfinished",
    "interrupted": "unfinished",
    "stopped": "stopped",
    "finished": "finished",
    "overfit": "ended early, to keep it from memorising",
    "diverged": "ended early, as the loss diverged",
}


def format_final_scores(card: ModelCard) -> str:
    """Format the perplexity of each split. Return "" if the run has not been scored."""
    scores = {"train": card.train, "validation": card.valid, "test": card.test}
    text = join_fields(
        *(
            f"{split_name} {format_perplexity(score.perplexity)}"
            for split_name, score in scores.items()
            if score
        )
    )
    return f"{text} (unknown words included)" if text and card.legacy_perplexity else text


def format_bits(card: ModelCard, bits: float | None, digits: int = 2) -> str:
    """Format `bits` per character. A word model's are a lower bound: it ignores the spacing."""
    if bits is None:
        return ""
    return f"{'≥' if card.level == 'word' else ''}{bits:.{digits}f}"


def format_valid_bits(card: ModelCard) -> str:
    """Format the validation bits per character, the metric by which runs are ranked."""
    return format_bits(card, card.valid_bits_per_character)


def format_valid_bits_with_unit(card: ModelCard) -> str:
    bits = format_valid_bits(card)
    return f"{bits} bits per character" if bits else ""


def format_unknown_fraction(fraction: float) -> str:
    return f"{fraction:.1%} unknown words"


def format_network_shape(card: ModelCard) -> str:
    layers, hidden = card.plan.get("layers"), card.plan.get("hidden")
    return join_fields(
        hidden and f"LSTM {layers}×{hidden}", f"{format_compact(card.parameters)} weights"
    )


def format_base_model(card: ModelCard) -> str:
    voice = f", voice {card.started_voice}" if card.started_voice else ""
    return f"from {card.started_from}{voice}" if card.started_from else "from scratch"


def format_card_rows(card: ModelCard) -> list[tuple[str, str]]:
    unknown_text = card.level == "word" and format_unknown_fraction(card.unknown_share)
    run_length = f"{card.steps:,} steps in {format_elapsed(card.seconds)}"
    rows = [
        (
            "Corpus",
            join_fields(
                card.corpus, f"{format_compact(card.train_tokens)} {LEVEL_NAMES[card.level]}"
            ),
        ),
        ("Perplexity", format_final_scores(card)),
        (
            "Held out",
            join_fields(
                f"{format_compact(card.valid_tokens)} tokens",
                format_valid_bits_with_unit(card),
                unknown_text,
            ),
        ),
        ("Network", join_fields(format_network_shape(card), format_base_model(card))),
        ("Run", join_fields(_STATUS_LABELS[card.status], run_length, card.preset, card.device)),
    ]
    return [(label, text) for label, text in rows if text]

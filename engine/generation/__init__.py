"""Sampling, streaming, constrained decoding and copy detection. None of it needs TensorFlow."""

from engine.form import LinePlan
from engine.generation.batch import generate_batch, generate_texts
from engine.generation.copy_detection import (
    CopiedSpan,
    CopyIndex,
    build_copy_index,
    compute_copied_fraction,
    find_repeated_spans,
)
from engine.generation.form_description import describe_form, list_form_options
from engine.generation.items import items
from engine.generation.novelty import index_corpus_items
from engine.generation.poem import (
    LineVersion,
    Poem,
    deserialize_poem,
    rewrite_lines,
    serialize_poem,
)
from engine.generation.prompts import MAX_PROMPT_CHARACTERS, format_turn_prompt, prefetch_prompt
from engine.generation.replies import build_reply_request
from engine.generation.request import (
    PARAGRAPH_TOKEN_COUNTS,
    Constraints,
    Request,
    get_interactive_defaults,
    get_request_defaults,
)
from engine.generation.sampling import Sampling
from engine.generation.stream import DecodedToken, generate, stream
from engine.generation.suggestions import SUGGESTION_COUNT, generate_suggestions
from engine.generation.token_probabilities import (
    TokenProbability,
    TokenScore,
    compute_token_perplexity,
    find_unknown_spans,
    predict_next_tokens,
    score_tokens,
    tokenize_text,
)
from engine.generation.verse.lines import generate_line
from engine.generation.verse.options import parse_syllables
from engine.generation.verse.pieces import is_verse_request
from engine.generation.verse.planning import infer_line_plans
from engine.generation.verse.style import get_prosody

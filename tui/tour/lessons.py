"""The tour's three runs and their generated texts. Fixed plans make them reproducible."""

import random
import re
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from functools import partial

from engine.corpus import Corpus, CorpusOptions, TextSource, load_corpus
from engine.layout import Layout
from engine.store.records import Scalar
from engine.training import Settings

TEMPERATURE = 0.9

# A context-free grammar. "|" separates alternatives, and <Name> is <name>, capitalized.
_GRAMMAR = {
    "sentence": (
        "<Event>.|<Event>.|<When>, <event>.|<Event>, and <event>."
        "|<Who> <said>, “<speech>”|<Who> <said>, “<speech>”|“<Speech>” <Event>."
        "|<Who> (<aside>) <did> <what>.|<Event> (<aside>)."
    ),
    "speech": "<Event>.|<Event>!|<Event>. <Event>.|<When>, <event>!|Look!|Not <when>!",
    "aside": "<event>|<where>|<when>|and <who> <went> <where>",
    "event": (
        "<who> <did> <what>|<who> <did> <what> <where>|<who> <went> <where>"
        "|<who> <went> <when>|<who> was <mood>|<who> gave <what> to <who>"
    ),
    "who": "the <folk>|the <folk>|the <mood> <folk>|<name>",
    "folk": (
        "fox|heron|miller|queen|tailor|badger|sailor|witch|giant|baker|crow|shepherd|otter"
        "|king|beekeeper|dragon|ferryman|hare|weaver|goose"
    ),
    "name": "Agnes|Tobias|Marigold|Old Wren|Captain Pike|Ida|Barnaby|Aunt Olive",
    "mood": "hungry|clever|sleepy|proud|gentle|jealous|foolish|brave|lonely|cheerful",
    "did": (
        "found|stole|painted|mended|buried|carried|sold|dropped|borrowed|polished|hid|lost"
        "|wanted|counted|forgot"
    ),
    "went": "danced|slept|waited|sang|wandered|wept|laughed|vanished|whistled",
    "said": "said|cried|whispered|answered|muttered",
    "what": "a <kind> <thing>|the <thing>|the <kind> <thing>|every <thing>",
    "kind": "silver|broken|tiny|wooden|golden|crooked|heavy|blue|secret",
    "thing": "key|lantern|boat|crown|kettle|ladder|fiddle|map|bell|coat|mirror|spoon|letter|drum",
    "where": (
        "under the bridge|in the orchard|behind the mill|by the river|on the roof|at the market"
        "|in the snow|beside the well|near the harbour"
    ),
    "when": "at dawn|at midnight|last winter|before supper|one morning|all summer|on Sunday",
}
_ANIMALS = ("fox", "hen", "owl", "cat", "dog", "elk", "bee", "yak", "wolf", "toad", "swan", "mole")

# A plain LSTM, without regularization or early stopping.
_BASE_PLAN_VALUES: dict[str, Scalar] = {
    **dict.fromkeys(("ngram_buckets", "pointer", "weight_decay"), 0),
    **dict.fromkeys(("dropout", "input_dropout", "weight_dropout"), 0),
    "layers": 1,
    "embedding": 16,
    "batch": 16,
    "window": 32,
    "average": False,
    "epochs": 100_000,
    "stop_early": False,
    "evaluations": 20,
    "sample_tokens": 2000,
}


def generate_tales(paragraph_count: int) -> str:
    """Sample `paragraph_count` paragraphs from `_GRAMMAR`, with a fixed seed."""
    rng = random.Random(0)

    def expand_symbol(symbol: re.Match[str]) -> str:
        text = expand_template(rng.choice(_GRAMMAR[symbol[1].lower()].split("|")))
        return text[0].upper() + text[1:] if symbol[1].istitle() else text

    def expand_template(template: str) -> str:
        return re.sub(r"<(\w+)>", expand_symbol, template)

    return "".join(
        expand_template(" ".join(["<sentence>"] * rng.randint(2, 4))) + "\n\n"
        for _ in range(paragraph_count)
    )


def generate_animal_lines(line_count: int) -> str:
    """Sample lines with the same words inside and outside brackets, so closing one needs memory."""
    rng = random.Random(0)

    def generate_sequence(generate_element: Callable[[], str], continue_probability: float) -> str:
        """Join a geometrically distributed number of elements, so that counting cannot help."""
        return (
            f"{generate_element()} {generate_sequence(generate_element, continue_probability)}"
            if rng.random() < continue_probability
            else generate_element()
        )

    def generate_group() -> str:
        names = generate_sequence(lambda: rng.choice(_ANIMALS), 0.55)
        return f"({names})" if rng.random() < 0.35 else names

    return "".join(generate_sequence(generate_group, 0.75) + "\n" for _ in range(line_count))


@dataclass(frozen=True)
class Lesson:
    """One training run of the tour."""

    name: str
    generate_text: Callable[[], str]
    corpus_options: CorpusOptions
    plan: Mapping[str, Scalar]
    seconds: float = 20

    def load_corpus(self) -> Corpus:
        return load_corpus([TextSource(self.generate_text(), self.name)], self.corpus_options)

    @property
    def settings(self) -> Settings:
        return Settings(
            seconds=self.seconds, scratch=True, values=_BASE_PLAN_VALUES | dict(self.plan), seed=1
        )


LEARNING_LESSON = Lesson(
    "tales",
    partial(generate_tales, 1000),
    CorpusOptions(layout=Layout.PROSE),
    # The long warmup stretches the first seconds, in which the samples turn into words.
    {"hidden": 96, "rate": 0.008, "warmup": 300},
)
OVERFITTING_LESSON = Lesson(
    "a few tales",
    partial(generate_tales, 50),
    CorpusOptions(layout=Layout.PROSE, split=(50, 50, 0)),
    {"hidden": 22, "rate": 0.017, "warmup": 200, "cooldown": 0, "sample_tokens": 4000},
)
MEMORY_LESSON = Lesson(
    "animals",
    partial(generate_animal_lines, 3000),
    CorpusOptions(layout=Layout.LINES),
    {"hidden": 16, "rate": 0.02},  # with so few cells, a single one has to track the brackets
)

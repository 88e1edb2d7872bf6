"""A prior on the number of lines in an item: a hazard function, fitted to the corpus.

An LSTM cannot learn to count to fourteen from a hundred sonnets. The network therefore decides
where a line ends, and the prior shifts that probability between the line feed and the end-of-item
token, according to the number of completed lines.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Self

import numpy as np

from engine.corpus.text import is_sentence_complete
from engine.model.architecture import FloatArray
from engine.tokens import START_ID, IntArray, Sequences

_PSEUDO_COUNT = 2  # items; smooths each hazard rate
_MAX_LINE_COUNT = 500
_MIN_COMPLETE_SENTENCE_FRACTION = 0.9


@dataclass(frozen=True)
class LineCountPrior:
    """The field names are stored in model files."""

    mark: int  # the id of the end-of-item token; `START_ID` is that of the line feed
    log_odds: tuple[float, ...]  # logit bias of `mark`, by completed lines; the last one repeats
    whole_sentences: bool = False  # nearly every item of the corpus ends with a complete sentence

    @property
    def end_token(self) -> int:
        """The id of the end-of-item token, which is stored as `mark`."""
        return self.mark

    @classmethod
    def fit(cls, sequences: Sequences, items: Sequence[str]) -> Self:
        """Fit the prior to `sequences`, which are the encoded `items`."""
        end_token = int(sequences.ids[0])
        line_counts = count_completed_lines(sequences.ids, end_token)[sequences.ends - 1]
        end_counts = np.bincount(np.minimum(line_counts, _MAX_LINE_COUNT))
        at_risk_counts = end_counts[::-1].cumsum()[::-1]
        mean_hazard = end_counts.sum() / (at_risk_counts.sum() + 1)
        hazards = np.empty(len(end_counts))
        for line, end_count in enumerate(end_counts):
            # Smooth toward the previous rate, so that an overlong item stays likely to end.
            default_hazard = max(mean_hazard, hazards[line - 1]) if line else mean_hazard
            smoothed_count = end_count + _PSEUDO_COUNT * default_hazard
            hazards[line] = smoothed_count / (at_risk_counts[line] + _PSEUDO_COUNT)
        biases = np.log(hazards / (1 - hazards) * (1 - mean_hazard) / mean_hazard)
        complete_count = sum(map(is_sentence_complete, items))
        whole_sentences = (
            complete_count >= _MIN_COMPLETE_SENTENCE_FRACTION * len(items)
            and len(end_counts) <= _MAX_LINE_COUNT
        )
        return cls(end_token, tuple(biases[:_MAX_LINE_COUNT].round(2).tolist()), whole_sentences)

    def adjust_logits(self, logits: FloatArray, line_counts: IntArray | int) -> None:
        """Bias `logits`, [..., vocabulary], in place for `line_counts` completed lines.

        The line feed and the end-of-item token keep the sum of their probabilities.
        """
        line_feed, item_end = logits[..., START_ID], logits[..., self.end_token]
        biased_item_end = item_end + np.take(self.log_odds, line_counts, mode="clip")
        correction = np.logaddexp(line_feed, item_end) - np.logaddexp(line_feed, biased_item_end)
        logits[..., START_ID] = line_feed + correction
        logits[..., self.end_token] = biased_item_end + correction


def count_completed_lines(ids: IntArray, end_token: int) -> IntArray:
    """Return, for each of `ids`, the number of line feeds up to it since the last `end_token`."""
    totals = np.cumsum(ids == START_ID, dtype=np.int32)
    line_counts: IntArray = totals - np.maximum.accumulate(np.where(ids == end_token, totals, 0))
    return line_counts

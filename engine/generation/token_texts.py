"""The text that each token adds, for constraints that follow a sequence while it is sampled."""

import codecs
from functools import lru_cache

from engine.model import Snapshot

_BYTE_TOKEN_TEXTS = {f"\\x{value:x}": bytes([value]) for value in range(0x80, 0x100)}


class TokenTexts:
    """A decoder without state, so that rows can fork. It omits a word model's capitalization."""

    def __init__(self, snapshot: Snapshot) -> None:
        # The tokens of a word model are whole words, and their texts have no spaces.
        self.word_suffix = " " if snapshot.tokenizer.level == "word" else ""
        self._texts = [
            text if text.isspace() else text + self.word_suffix
            for text in snapshot.tokenizer.token_texts
        ]
        if snapshot.layout.itemized:
            self._texts[snapshot.boundary_id] = snapshot.layout.terminator

    def decode(self, token: int, pending_bytes: bytes) -> tuple[str, bytes]:
        """Return the text that `token` adds, and the incomplete UTF-8 sequence after it."""
        text = self._texts[token]
        if text in _BYTE_TOKEN_TEXTS:
            data = pending_bytes + _BYTE_TOKEN_TEXTS[text]
            text, consumed_count = codecs.utf_8_decode(data, "ignore", False)
            return text, data[consumed_count:]
        return text, b""


@lru_cache(maxsize=2)
def get_token_texts(snapshot: Snapshot) -> TokenTexts:
    return TokenTexts(snapshot)

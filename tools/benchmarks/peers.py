"""The usual PyTorch recipes. Each prints its loss and the seconds that it spent evaluating."""

import json
import sys
import time
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any

import torch
from torch import nn


class Peer(nn.Module):
    def __init__(
        self,
        vocabulary: int,
        embedding: int,
        hidden: int,
        layers: int,
        dropout: float = 0.0,
        tied: bool = False,
    ) -> None:
        super().__init__()
        self.embed = nn.Embedding(vocabulary, embedding)
        self.lstm = nn.LSTM(embedding, hidden, layers, dropout=dropout)
        self.drop = nn.Dropout(dropout)
        self.output = nn.Linear(hidden, vocabulary)
        if tied:  # the same narrow output as ours, so that the work is equal
            projection = nn.Linear(hidden, embedding, bias=False)
            self.output = nn.Sequential(projection, nn.Linear(embedding, vocabulary))
            self.output[1].weight = self.embed.weight

    def forward(self, ids: torch.Tensor, state: Any = None) -> tuple[torch.Tensor, Any]:
        y, state = self.lstm(self.drop(self.embed(ids)), state)
        return self.output(self.drop(y)), tuple(part.detach() for part in state)


def iterate_losses(
    model: Peer, ids: torch.Tensor, rows: int, window: int
) -> Iterator[torch.Tensor]:
    """Yield the mean loss of each window, with the state carried along contiguous rows."""
    columns = ids[: len(ids) // rows * rows].view(rows, -1).T.contiguous()
    state = None
    for start in range(0, len(columns) - 1, window):
        segment = columns[start : start + window + 1]
        logits, state = model(segment[:-1], state)
        yield nn.functional.cross_entropy(logits.flatten(0, 1), segment[1:].flatten())


def update_weights(
    model: Peer, optimizer: torch.optim.Optimizer, loss: torch.Tensor, clip: float
) -> None:
    optimizer.zero_grad()
    loss.backward()
    nn.utils.clip_grad_norm_(model.parameters(), clip)
    optimizer.step()


def report_validation_loss(model: Peer, valid: torch.Tensor) -> None:
    started = time.perf_counter()
    with torch.no_grad():
        loss = torch.stack(list(iterate_losses(model.eval(), valid, 10, 50))).mean().item()
    print(json.dumps({"loss": loss, "evaluating": time.perf_counter() - started}))


def encode_tokens(*texts: Sequence[str]) -> tuple[Any, ...]:
    ids = {token: n for n, token in enumerate(sorted({token for text in texts for token in text}))}
    return len(ids), *(torch.tensor([ids[token] for token in text]) for text in texts)


def train_char_peer(path: Path) -> None:
    text = path.read_text()
    vocabulary, train, valid = encode_tokens(
        text[: len(text) * 9 // 10], text[len(text) * 9 // 10 :]
    )
    model = Peer(vocabulary, 64, 128, 2)
    optimizer = torch.optim.Adam(model.parameters(), 2e-3)
    schedule = torch.optim.lr_scheduler.StepLR(optimizer, 5, 0.5)
    for _ in range(10):
        for loss in iterate_losses(model, train, 50, 50):
            update_weights(model, optimizer, loss, 5)
        schedule.step()
    report_validation_loss(model, valid)


def train_word_peer(directory: Path) -> None:
    texts = [(directory / name).read_text() for name in ("train.txt", "valid.txt")]
    vocabulary, train, valid = encode_tokens(
        *(text.replace("\n", " <eos> ").split() for text in texts)
    )
    model = Peer(vocabulary, 200, 200, 2, dropout=0.2)
    for weight in (model.embed.weight, model.output.weight):
        nn.init.uniform_(weight, -0.1, 0.1)
    optimizer = torch.optim.SGD(model.parameters(), 20)
    for loss in iterate_losses(model, train, 20, 35):
        update_weights(model, optimizer, loss, 0.25)
    report_validation_loss(model, valid)


if __name__ == "__main__":
    {"char": train_char_peer, "word": train_word_peer}[sys.argv[1]](Path(sys.argv[2]))

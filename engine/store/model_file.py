"""A model as one safetensors file. docs/model-file.md describes the format."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path
from typing import Any

import msgspec
import numpy as np
from safetensors import SafetensorError, safe_open
from safetensors.numpy import save_file

from engine.errors import UserError
from engine.files import open_atomic_path
from engine.form import Form
from engine.model import Architecture, Snapshot, Weights
from engine.store.migrations import (
    infer_fallback_step,
    infer_form,
    infer_provenance,
    migrate_header,
)
from engine.store.precision import Precision, Tensors, decode_weights, encode_weights
from engine.store.records import Checkpoint, History, Model, ModelCard, ModelHeader
from engine.tokens import TOKENIZERS

FORMAT = "textgen-tui"
VERSION = 3
SUFFIX = ".safetensors"
_FALLBACK_PREFIX = "resume/earlier/"


def save_model(
    model: Model, path: str | Path, precision: Precision = "float32", *, private: bool = True
) -> None:
    """Write the file atomically. `precision` applies to the best weights, not to the checkpoint.

    `private` selects the file's mode, as in `open_atomic_path`.
    """
    snapshot, checkpoint = model.snapshot, model.checkpoint
    weights, scales = encode_weights(snapshot.weights, precision)
    tensors = {f"weights/{name}": weight for name, weight in weights.items()}
    tensors |= {f"scales/{name}": scale for name, scale in scales.items()}
    # These three can be large, so they are tensors: `list_models` reads every file's header.
    tensors["tokenizer"] = np.frombuffer(msgspec.json.encode(snapshot.tokenizer), np.uint8)
    tensors["history"] = np.frombuffer(msgspec.json.encode(model.history), np.uint8)
    tensors["form"] = np.frombuffer(msgspec.json.encode(snapshot.form), np.uint8)
    if checkpoint:
        tensors |= {f"resume/{name}": array for name, array in checkpoint.arrays.items()}
    fallback = checkpoint and checkpoint.fallback
    if fallback:
        tensors |= {_FALLBACK_PREFIX + name: weight for name, weight in fallback.weights.items()}
    # safetensors writes an array's raw buffer and ignores its strides.
    tensors = {name: np.asarray(tensor, order="C") for name, tensor in tensors.items()}
    header = ModelHeader(
        model.card,
        snapshot.architecture,
        snapshot.voices,
        snapshot.layout,
        checkpoint.counters if checkpoint else None,
        fallback.step if fallback else None,
        snapshot.speakers,
        snapshot.line_count_prior,
        snapshot.max_item_tokens,
        snapshot.provenance,
    )
    metadata = {
        "format": FORMAT,
        "version": str(VERSION),
        "model": msgspec.json.encode(header).decode(),
    }
    with open_atomic_path(Path(path), private=private) as temporary_path:
        try:
            save_file(tensors, temporary_path, metadata)
        except SafetensorError as error:  # safetensors wraps I/O errors, such as a full disk
            message = str(error).rpartition("I/O error: ")[2].partition(" (os error")[0]
            raise OSError(None, message) from error


def read_card(path: str | Path) -> ModelCard:
    with _open_model_file(Path(path)) as (_, header):
        return header.card


def read_voices(path: str | Path) -> tuple[str, ...]:
    with _open_model_file(Path(path)) as (_, header):
        return header.voices


def load_model(path: str | Path, checkpoint: bool = False) -> Model:
    """Read a model, with its checkpoint if `checkpoint` is set. No code in the file is executed."""
    with _open_model_file(Path(path)) as (file, header):
        snapshot = _read_snapshot(file, header)
        history = _read_json_tensor(file, "history", History)
        if not checkpoint or header.position is None:
            return Model(snapshot, header.card, history)
        fallback = None
        if weights := decode_weights(_read_tensors(file, _FALLBACK_PREFIX), {}):
            step = header.fallback_step
            if step is None:
                step = infer_fallback_step(header.position, history)
            fallback = replace(snapshot, weights=weights, step=step)
        arrays = decode_weights(_read_tensors(file, "resume/"), {})
        return Model(snapshot, header.card, history, Checkpoint(header.position, arrays, fallback))


def _read_snapshot(file: Any, header: ModelHeader) -> Snapshot:
    """Read the best weights and the tokenizer. Raise ValueError if they contradict `header`."""
    card, architecture, prior = header.card, header.architecture, header.endings
    weights = decode_weights(_read_tensors(file, "weights/"), _read_tensors(file, "scales/"))
    _validate_weights(weights, architecture)
    tokenizer = _read_json_tensor(file, "tokenizer", TOKENIZERS[card.level])
    if (token_count := len(tokenizer.token_texts)) != architecture.vocabulary:
        raise ValueError(
            f"its vocabulary has {token_count} tokens; expected {architecture.vocabulary}"
        )
    if len(header.voices) != architecture.voices:
        raise ValueError(f"it names {len(header.voices)} voices; expected {architecture.voices}")
    if prior and not prior.log_odds:
        raise ValueError("endings.log_odds is empty")
    if prior and not 0 <= prior.mark < token_count:
        raise ValueError(f"endings.mark is {prior.mark}; expected a token id below {token_count}")
    provenance = header.provenance or infer_provenance(
        card.corpus_digest, header.layout, card.reading
    )
    has_form = "form" in file.offset_keys()
    form = _read_json_tensor(file, "form", Form) if has_form else infer_form(header)
    return Snapshot(
        architecture,
        weights,
        tokenizer,
        voices=header.voices,
        layout=header.layout,
        step=card.best.step if card.best else 0,
        speakers=header.speakers,
        max_item_tokens=header.longest_item,
        line_count_prior=prior,
        provenance=provenance,
        form=form,
    )


def _validate_weights(weights: Weights, architecture: Architecture) -> None:
    """Raise ValueError unless `weights` are finite and have the shapes of `architecture`."""
    expected_shapes = architecture.weight_shapes
    if missing_names := expected_shapes.keys() - weights.keys():
        raise ValueError(f"tensor {min(missing_names)!r} is missing")
    for name, weight in weights.items():
        if name not in expected_shapes:
            raise ValueError(f"tensor {name!r} is not part of its architecture")
        if weight.shape != expected_shapes[name]:
            raise ValueError(
                f"tensor {name!r} has shape {weight.shape}; expected {expected_shapes[name]}"
            )
        if not np.isfinite(weight).all():
            raise ValueError(f"tensor {name!r} has values that are not finite")


def _read_json_tensor(file: Any, name: str, value_type: Any) -> Any:
    return msgspec.json.decode(file.get_tensor(name).tobytes(), type=value_type)


def _read_tensors(file: Any, prefix: str) -> Tensors:
    """Return the tensors directly under `prefix`, keyed by the rest of their names."""
    names = [name for name in file.offset_keys() if name.rpartition("/")[0] + "/" == prefix]
    return {name.removeprefix(prefix): file.get_tensor(name) for name in names}


@contextmanager
def _open_model_file(path: Path) -> Iterator[tuple[Any, ModelHeader]]:
    """Yield the open file and its migrated header. Convert errors in the block to `UserError`."""
    if not path.is_file():
        raise UserError(f"There is no model file at {path}.")
    try:
        with safe_open(path, "numpy") as file:
            metadata = file.metadata() or {}
            if metadata.get("format") != FORMAT:
                raise UserError(f"{path.name} is a safetensors file, but not a textgen-tui model.")
            if (version := int(metadata["version"])) > VERSION:
                raise UserError(
                    f"{path.name} has format version {version}, and this textgen-tui "
                    f"reads up to version {VERSION}. Upgrade textgen-tui to open it."
                )
            header = msgspec.json.decode(metadata["model"], type=ModelHeader)
            yield file, migrate_header(header, version)
    except OSError as error:
        raise UserError(f"{path.name} cannot be read: {error.strerror or error}.") from error
    except SafetensorError as error:
        raise UserError(
            f"{path.name} is cut short, damaged or not a model file ({error})."
        ) from error
    except (KeyError, TypeError, ValueError, RuntimeError, msgspec.MsgspecError) as error:
        raise UserError(f"{path.name} is damaged: {error}.") from error

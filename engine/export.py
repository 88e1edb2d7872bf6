"""Exporting a model: as a copy to share, as a Keras network, or as a CSV of its history."""

import csv
import io
from collections.abc import Mapping, Sequence
from dataclasses import astuple, fields, replace
from pathlib import Path

import msgspec

from engine.errors import UserError
from engine.files import open_atomic_path, require_writable, write_atomically
from engine.generation.recital import RecitalError, run_recital_test
from engine.generation.stored_form import load_form
from engine.model import Snapshot, compute_perplexity
from engine.sanitize import sanitize_label
from engine.store import EvaluationPoint, Model, get_learning_curve, save_model
from engine.store.locks import PathLock
from engine.store.privacy import alias_contacts, remove_private_words
from engine.store.records import Scalar
from engine.tokens import SubwordTokenizer

SINGLE_MODEL_SUFFIXES = (".safetensors", ".keras")
HISTORY_CSV_DESCRIPTION = "It has a row for each point of the chart."


def export_model(
    model: Model,
    path: Path,
    replace_file: bool = False,
    half: bool = False,
    *,
    allow_recital: bool = False,
) -> str:
    """Write `model` in the format of the suffix of `path`, and return a description of the file.

    Unless `allow_recital` is set, the weights of a model of chat or mail must pass the recital
    test: otherwise this raises `RecitalError` and writes nothing.
    """
    suffix = path.suffix.lower()
    if suffix not in (*SINGLE_MODEL_SUFFIXES, ".csv"):
        raise UserError(
            f"The name {path.name} must end in .safetensors for a copy to share, "
            ".keras for the network, or .csv for the history."
        )
    if half and suffix != ".safetensors":
        raise UserError(f"`half` applies to a .safetensors copy, not to {suffix}.")
    require_writable(path, replace_file)
    try:
        if suffix == ".csv":
            write_atomically(path, encode_history_csv({path.stem: model}), private=False)
            return HISTORY_CSV_DESCRIPTION
        shared_model = alias_contacts(remove_private_words(model))
        test_summary = "" if allow_recital else _require_no_recital(model.snapshot)
        if suffix == ".keras":
            return test_summary + _export_keras_model(shared_model.snapshot, path, replace_file)
        return test_summary + _export_shared_copy(shared_model, path, half)
    except OSError as error:
        raise UserError(f"{path} cannot be saved: {error.strerror}.") from error


def _require_no_recital(snapshot: Snapshot) -> str:
    """Run the recital test and return its summary, which is empty if the test does not apply."""
    if not snapshot.provenance.personal_corpora:
        return ""
    report = run_recital_test(snapshot)
    if report.needs_confirmation:
        raise RecitalError(report)
    return f"{report.format_text()} "


def _export_shared_copy(model: Model, path: Path, half: bool) -> str:
    status = "stopped" if model.card.unfinished else model.card.status
    card = replace(model.card, sample="", status=status)
    snapshot = replace(model.snapshot, form=load_form(model.snapshot))
    shared_model = Model(snapshot, card, replace(model.history, stages=()))
    # Without the lock, a run that is saving to `path` would overwrite the copy.
    with PathLock(path):
        save_model(shared_model, path, "float16" if half else "float32", private=False)
    return (
        "It has no optimizer state, samples or seed texts. It still holds the corpus's name and "
        "options, the vocabulary and recurring words, the names of voices and speakers, and "
        "weights that may recite the corpus."
    )


def encode_history_csv(models: Mapping[str, Model]) -> bytes:
    """Return the learning curves of `models` as CSV, with a name column if there are several."""
    columns = [field.name for field in fields(EvaluationPoint)]
    header = [*columns[:-2], "train_perplexity", "valid_perplexity", *columns[-2:]]
    rows: list[Sequence[Scalar | None]] = [["name", *header]]
    for name, model in models.items():
        for point in get_learning_curve(model.card, model.history).points:
            valid_perplexity = (
                None if point.valid_loss is None else compute_perplexity(point.valid_loss)
            )
            *values, train_bits, valid_bits = astuple(point)
            rows.append(
                [
                    name,
                    *values,
                    compute_perplexity(point.train_loss),
                    valid_perplexity,
                    train_bits,
                    valid_bits,
                ]
            )
    return encode_csv(rows if len(models) > 1 else [row[1:] for row in rows])


def encode_csv(rows: Sequence[Sequence[Scalar | None]]) -> bytes:
    """Encode `rows`, header first, as CSV that is safe from formula injection."""

    def escape_cell(cell: Scalar | None) -> Scalar | None:
        if not isinstance(cell, str):
            return cell
        label = sanitize_label(cell)
        return f"'{label}" if label.startswith(("=", "+", "-", "@")) else label

    header, *body = ([*map(escape_cell, row)] for row in rows)
    buffer = io.StringIO()
    csv.writer(buffer).writerow(header)
    # Strings are quoted, or a program that also splits at semicolons would start a cell in one.
    csv.writer(buffer, quoting=csv.QUOTE_STRINGS).writerows(body)
    # Excel needs a byte order mark to detect UTF-8. ASCII is written without one.
    return buffer.getvalue().encode("ascii" if buffer.getvalue().isascii() else "utf-8-sig")


def _export_keras_model(snapshot: Snapshot, path: Path, replace_file: bool) -> str:
    vocabulary_path = path.with_suffix(".vocabulary.json")
    require_writable(vocabulary_path, replace_file)
    tokenizer = snapshot.tokenizer
    vocabulary = {
        "level": tokenizer.level,
        "tokens": tokenizer.token_texts,
        "start": snapshot.boundary_id,
        "voices": [None, *snapshot.voices],
        "sentencepiece": tokenizer.pieces if isinstance(tokenizer, SubwordTokenizer) else None,
    }

    from engine.training import load_backend

    load_backend()
    from engine.training.steps.keras_export import save_stock_model

    with open_atomic_path(path, private=False) as temporary_path:
        keras_path = temporary_path.with_suffix(".keras")  # Keras requires a lower-case suffix
        save_stock_model(snapshot, keras_path)
        keras_path.replace(temporary_path)
    write_atomically(vocabulary_path, msgspec.json.encode(vocabulary), private=False)
    return f"Its vocabulary is beside it, in {vocabulary_path.name}."

"""Every command but training itself, as a whole process, on a small and a large input."""

import csv
import html
import json
import tempfile
from pathlib import Path

import docx

from engine.corpus import read_corpus
from tools.benchmarks.processes import run_product

SIZES = (20_000, 12_000_000)  # characters


def write_formats(paragraphs: list[str], stem: Path) -> list[Path]:
    """Write the same text in each format that can be written here."""
    files = {suffix: stem.with_suffix(suffix) for suffix in (".txt", ".md", ".html", ".jsonl")}
    files[".txt"].write_text("\n\n".join(paragraphs), "utf-8")
    files[".md"].write_text("\n\n".join(f"**So.** {text}" for text in paragraphs), "utf-8")
    files[".html"].write_text(
        "".join(f"<p>{html.escape(text)}</p>" for text in paragraphs), "utf-8"
    )
    files[".jsonl"].write_text("\n".join(json.dumps({"text": text}) for text in paragraphs))
    with stem.with_suffix(".csv").open("w", encoding="utf-8", newline="") as file:
        csv.writer(file).writerows([("id", "text"), *enumerate(paragraphs)])
    document = docx.Document()
    last = document.add_paragraph()  # appending searches the whole document each time
    for paragraph in paragraphs:
        last.insert_paragraph_before(paragraph)
    document.save(stem.with_suffix(".docx"))
    return [*files.values(), stem.with_suffix(".csv"), stem.with_suffix(".docx")]


def time_commands(text: str, directory: Path) -> dict[str, float]:
    files = write_formats(text.split("\n\n"), directory / "text")
    run_product("train", files[0], "--scratch", "--time", "5s", home=directory)
    commands = {
        **{f"corpus {file.suffix}": ("corpus", file) for file in files},
        "generate": ("generate", "text"),
        "generate --json": ("generate", "text", "--json"),
        "score --part test": ("score", "text", files[0], "--part", "test"),
        "score": ("score", "text", files[0]),
        "resume --time 1s": ("resume", "text", "--time", "1s"),
        "export .safetensors": ("export", "text", directory / "copy.safetensors"),
        "export .keras": ("export", "text", directory / "copy.keras"),
        "models import": ("models", "import", directory / "copy.safetensors"),
        "models": ("models",),
        "doctor": ("doctor",),
        "--help": ("--help",),
    }
    return {name: run_product(*words, home=directory).seconds for name, words in commands.items()}


def benchmark_commands(data: Path, rounds: int) -> None:
    text = read_corpus(["speeches:all"]).text
    columns = []
    for size in SIZES:
        with tempfile.TemporaryDirectory() as directory:
            columns.append(time_commands(text[-size:], Path(directory)))
    print("Seconds for", " and ".join(f"{size:,}" for size in SIZES), "characters")
    for name in columns[0]:
        print(f"  {name}:", *(f"{column[name]:.2f}" for column in columns))

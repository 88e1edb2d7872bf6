"""A poem that the user and a model write together: an immutable value, and its edits."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import NamedTuple, Self

import msgspec

from engine.form import LinePlan, Pattern
from engine.generation.request import Request
from engine.generation.verse.lines import generate_line
from engine.language.prosody import Prosody
from engine.model import Snapshot
from engine.sanitize import strip_control_characters
from engine.store.line_matching import match_lines

_MAX_GENERATED_VERSION_COUNT = 20  # of one line
_SYLLABLE_TOLERANCE = 1  # a feminine ending or an elision


class LineVersion(NamedTuple):
    text: str
    is_pinned: bool = False  # it is rewritten only if the user requests this very line
    is_typed: bool = False  # by the user, not generated

    @property
    def is_protected(self) -> bool:
        """Whether the version must never be dropped."""
        return self.is_pinned or self.is_typed


@dataclass(frozen=True)
class PoemLine:
    """The field names are stored in drafts."""

    plan: LinePlan
    current: LineVersion
    earlier: tuple[LineVersion, ...] = ()  # the most recent first

    @property
    def versions(self) -> tuple[LineVersion, ...]:
        return self.current, *self.earlier

    def push_version(self, version: LineVersion) -> PoemLine:
        """Return this line with `version` as `current`, and the old `current` in `earlier`."""
        others = [
            other for other in self.versions if other.text.strip() and other.text != version.text
        ]
        unprotected = [other for other in others if not other.is_protected]
        expired = unprotected[_MAX_GENERATED_VERSION_COUNT:]
        return PoemLine(
            self.plan, version, tuple(other for other in others if other not in expired)
        )

    def type_text(self, text: str) -> PoemLine:
        """Apply the user's edit. Keystrokes share a version, until one replaces a selection."""
        if text == self.current.text:
            return self
        plan = LinePlan("verse") if self.plan.kind == "blank" else self.plan
        line, version = replace(self, plan=plan), LineVersion(text, is_pinned=True, is_typed=True)
        old_text = self.current.text
        is_deletion = any(
            old_text[:index] + old_text[index + 1 :] == text for index in range(len(old_text))
        )
        characters = iter(text)
        is_insertion = all(character in characters for character in old_text)
        if self.current.is_typed and (is_deletion or is_insertion):
            return replace(line, current=version)
        return line.push_version(version)


@dataclass(frozen=True)
class Poem:
    """A refrain shares its versions with its source line, so an edit of either changes both."""

    lines: tuple[PoemLine, ...] = (PoemLine(LinePlan("verse"), LineVersion("")),)

    @classmethod
    def from_text(cls, text: str) -> Self:
        """Return the unpinned lines of `text`. `replace_plans` gives them rhymes and lengths."""
        return cls(
            tuple(PoemLine(LinePlan("verse"), LineVersion(line)) for line in text.split("\n"))
        )

    @property
    def texts(self) -> list[str]:
        return [line.current.text for line in self.lines]

    @property
    def text(self) -> str:
        return "\n".join(self.texts)

    @property
    def plans(self) -> Pattern:
        return tuple(line.plan for line in self.lines)

    @property
    def is_edited(self) -> bool:
        return any(line.current.is_pinned or line.earlier for line in self.lines)

    def is_missing_lines_of(self, other: Poem) -> bool:
        """Return whether a text that the user typed or pinned in `other` is in no version here."""
        texts = [version.text for line in self.lines for version in line.versions]
        return any(
            version.is_protected and not any(version.text in text for text in texts)
            for line in other.lines
            for version in line.versions
        )

    def list_changed_lines(self, other: Poem) -> list[int]:
        """Return the indices at which the text differs from `other`, which has as many lines."""
        pairs = enumerate(zip(self.texts, other.texts, strict=True))
        return [index for index, (text, other_text) in pairs if text != other_text]

    def append_lines(self, longer: Poem) -> Poem:
        """Append the lines of `longer` beyond this poem's length, and take all plans from it."""
        lines = list(self.lines)
        for index in range(len(lines), len(longer.lines)):
            source = longer.get_source_index(index)
            lines.append(lines[source] if source < index else longer.lines[index])
        return Poem(tuple(lines)).replace_plans(longer.plans)

    def insert_line(self, index: int) -> Poem:
        """Insert an empty line before line `index`."""
        rows = range(len(self.lines))
        return self._select_lines([*rows[:index], None, *rows[index:]])

    def get_source_index(self, index: int) -> int:
        return self.lines[index].plan.get_source_index(index)

    def is_writable(self, index: int) -> bool:
        """Return whether the model can write line `index`: it is not a label or a stanza break."""
        return self.lines[index].plan.kind not in ("label", "blank")

    def replace_plans(self, plans: Pattern) -> Poem:
        pairs = zip(self.lines, plans, strict=True)
        return Poem(tuple(replace(line, plan=plan) for line, plan in pairs))

    def _replace_line(self, index: int, line: PoemLine) -> Poem:
        """Replace line `index`, and give its versions to each line that has the same source."""
        source = self.get_source_index(index)
        lines = [
            replace(line, plan=other.plan) if self.get_source_index(row) == source else other
            for row, other in enumerate(self.lines)
        ]
        lines[index] = line
        return Poem(tuple(lines))

    def set_pinned(self, index: int, is_pinned: bool) -> Poem:
        line = self.lines[index]
        return self._replace_line(
            index, replace(line, current=line.current._replace(is_pinned=is_pinned))
        )

    def push_version(self, index: int, version: LineVersion) -> Poem:
        return self._replace_line(index, self.lines[index].push_version(version))

    def restore_earlier_version(self, index: int) -> Poem:
        """Rotate the versions of line `index`: `earlier[0]` becomes `current`, which goes last."""
        line = self.lines[index]
        current, *earlier = (*line.earlier, line.current)
        earlier = [version for version in earlier if version.text.strip()]
        return self._replace_line(index, PoemLine(line.plan, current, tuple(earlier)))

    def apply_edit(self, text: str) -> Poem:
        """Return the poem after the user changed its text to `text`, in any number of lines."""
        texts = text.split("\n")
        poem = self
        if len(texts) != len(self.lines):
            old_indices = match_lines(self.texts, texts)
            poem = self._select_lines([old_indices.get(index) for index in range(len(texts))])
        edits = [pair for pair in enumerate(texts) if pair[1] != poem.lines[pair[0]].current.text]
        if len(edits) > 1 or len(texts) != len(self.lines):  # a refrain may now differ
            poem = poem._convert_refrains_to_verse({index for index, _ in edits})
        for index, line_text in edits:
            poem = poem._replace_line(index, poem.lines[index].type_text(line_text))
        return poem

    def _convert_refrains_to_verse(self, indices: set[int]) -> Poem:
        return self.replace_plans(
            tuple(
                plan.to_verse()
                if plan.kind == "repeat" and indices & {index, plan.source}
                else plan
                for index, plan in enumerate(self.plans)
            )
        )

    def _select_lines(self, old_indices: Sequence[int | None]) -> Poem:
        """Return the lines at `old_indices` with their plans, and an empty line for each None."""
        new_sources: dict[int, int] = {}  # by old source index; the first remaining copy
        lines: list[PoemLine] = []
        for index, old_index in enumerate(old_indices):
            if old_index is None:
                plan = LinePlan("verse", lines[-1].plan.syllables if lines else 0)
                lines.append(PoemLine(plan, LineVersion("", is_pinned=True)))
                continue
            line = self.lines[old_index]
            source = new_sources.setdefault(self.get_source_index(old_index), index)
            if source != index:
                line = replace(line, plan=line.plan._replace(kind="repeat", source=source))
            elif line.plan.kind == "repeat":
                line = replace(line, plan=line.plan.to_verse())
            lines.append(line)
        return Poem(tuple(lines))

    def list_rhyme_partners(self, index: int) -> list[int]:
        """Return the written lines that must rhyme with line `index`, the nearest first."""
        source, rhyme = self.get_source_index(index), self.lines[index].plan.rhyme
        partners = [
            row
            for row, line in enumerate(self.lines)
            if 0 < line.plan.rhyme == rhyme
            and line.current.text.strip()
            and self.get_source_index(row) != source
        ]
        return sorted(partners, key=lambda row: abs(row - index))

    def is_rhyme_broken(self, index: int, prosody: Prosody) -> bool:
        """Return whether line `index` rhymes with none of its partners.

        A line that is far too short is still being typed, so its last word does not count.
        """
        texts = self.texts
        rows = [
            row
            for row in (index, *self.list_rhyme_partners(index))
            if texts[row].strip() and self.count_excess_syllables(row, prosody) >= 0
        ]
        return (
            len(rows) > 1
            and rows[0] == index
            and not any(prosody.are_rhyming(texts[index], texts[row]) for row in rows[1:])
        )

    def count_excess_syllables(self, index: int, prosody: Prosody) -> int:
        """Return line `index`'s syllables minus those of its plan, or 0 within the tolerance."""
        line = self.lines[index]
        excess = prosody.count_syllables(line.current.text) - line.plan.syllables
        return excess if line.plan.syllables and abs(excess) > _SYLLABLE_TOLERANCE else 0

    def list_unpinned_lines(self) -> list[int]:
        """Return the lines that the model may replace, without the refrains that copy them."""
        return [
            index
            for index, line in enumerate(self.lines)
            if line.plan.kind in ("verse", "title") and not line.current.is_pinned
        ]

    def list_outdated_partners(self, index: int, prosody: Prosody) -> list[int]:
        """Return the unpinned lines that should rhyme with line `index`, and no longer do."""
        texts = self.texts
        partners = set(map(self.get_source_index, self.list_rhyme_partners(index)))
        return [
            row
            for row in self.list_unpinned_lines()
            if row in partners
            and texts[index].strip()
            and not prosody.are_rhyming(texts[index], texts[row])
        ]

    def get_prefix(self, index: int, column: int, prosody: Prosody) -> str:
        """Return the start of line `index` that a rewrite from `column` retains.

        At the end of a line, that is all of it if the line is unfinished, and otherwise nothing.
        """
        line = self.lines[index]
        text = line.current.text
        if column < len(text):
            return text[:column]
        if line.plan.syllables:
            is_unfinished = prosody.count_syllables(text) < line.plan.syllables
        else:
            is_unfinished = text[-1:].isalnum() or text.endswith(" ")
        return (
            f"{text.rstrip()} " if text.strip() and line.current.is_typed and is_unfinished else ""
        )


def rewrite_lines(
    snapshot: Snapshot, request: Request, poem: Poem, prefixes: Mapping[int, str]
) -> Iterator[tuple[int, str | None]]:
    """Yield each line index of `prefixes` with a new text that starts with its prefix, or None.

    A line rhymes with the lines outside `prefixes`, and with those that were yielded before it.
    """
    texts = poem.texts
    sources = [poem.get_source_index(index) for index in range(len(texts))]
    # A line that is about to be replaced must not constrain the others.
    pending = {sources[index] for index in prefixes}
    for index, prefix in prefixes.items():
        source = sources[index]
        pending.discard(source)
        lines = ["" if row in pending else texts[row] for row in sources]
        line_request = replace(request, seed=request.seed + index)
        text = generate_line(snapshot, line_request, poem.plans, lines, source, prefix)
        texts[source] = text or texts[source]
        yield index, text


def serialize_poem(poem: Poem) -> str:
    return msgspec.json.encode(poem).decode()


def deserialize_poem(text: str) -> Poem:
    """Invert `serialize_poem`. Any other `text` becomes the typed lines of a poem."""
    try:
        poem = msgspec.json.decode(text, type=Poem)
    except msgspec.MsgspecError:
        return Poem().apply_edit(text)
    # The file may have been edited by hand.
    is_valid = poem.lines and all(
        0 <= poem.get_source_index(index) <= index
        and all(
            version.text.splitlines() in ([], [strip_control_characters(version.text)])
            for version in line.versions
        )
        for index, line in enumerate(poem.lines)
    )
    return poem if is_valid else Poem().apply_edit(strip_control_characters(poem.text))

"""Check that functions begin with a verb, and that no identifier has a banned word."""

import ast
import re
import sys
import tomllib
from collections.abc import Iterator
from pathlib import Path

_RULES = tomllib.loads(Path(__file__).with_name("vocabulary.toml").read_text("utf-8"))
_VERBS = frozenset(_RULES["verbs"].split())
_WORD = re.compile(r"[A-Z]+(?![a-z])|[A-Z]?[a-z]+")

type Function = ast.FunctionDef | ast.AsyncFunctionDef


def find_violations(source: str) -> Iterator[tuple[int, str]]:
    """Yield a line number and a message for each name that `source` defines against the rules."""
    tree = ast.parse(source)
    for node in ast.walk(tree):
        name, line_number = _get_defined_name(node), getattr(node, "lineno", 0)
        if not name or name.startswith("test_") or name in _RULES["fixed_names"]:
            continue
        words = [word.lower() for word in _WORD.findall(name)]
        if "_".join(words) in _RULES["vague_names"]:
            yield line_number, f"{name}: name what it holds"
        for word in _RULES["banned_words"].keys() & words:
            yield line_number, f"{name}: write {_RULES['banned_words'][word]} for {word!r}"
        if isinstance(node, ast.FunctionDef | ast.AsyncFunctionDef) and _needs_verb(node):
            if words and words[0] not in _VERBS:
                yield line_number, f"{name}: begin with a verb of tools/vocabulary.toml"
            elif len(words) == 1 and node in tree.body:
                yield line_number, f"{name}: add a noun to the verb"


def _get_defined_name(node: ast.AST) -> str | None:
    match node:
        case ast.FunctionDef() | ast.AsyncFunctionDef() | ast.ClassDef():
            return node.name
        case ast.arg():
            return node.arg
        case ast.Name(ctx=ast.Store()):
            return node.id
        case ast.Attribute(ctx=ast.Store()):
            return node.attr
    return None


def _needs_verb(function: Function) -> bool:
    """Return False where a convention of Python or of a library names the function."""
    decorators = " ".join(map(ast.unparse, function.decorator_list))
    return not (
        re.match(_RULES["conventional_names"], function.name)
        or re.search(_RULES["conventional_decorators"], decorators)
    )


def main() -> None:
    """Check the files and directories on the command line."""
    roots = map(Path, sys.argv[1:])
    paths = [path for root in roots for path in (root.rglob("*.py") if root.is_dir() else [root])]
    messages = [
        f"{path}:{line_number}: {message}"
        for path in sorted(paths)
        for line_number, message in sorted(find_violations(path.read_text("utf-8")))
    ]
    sys.exit("\n".join(messages) or 0)


if __name__ == "__main__":
    main()

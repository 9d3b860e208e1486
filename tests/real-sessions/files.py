"""What a call shows of a file as it was before, and what it makes of the file."""

from __future__ import annotations

import re
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import cycle, islice

from transcript import Call

PRINTS_ONE_FILE = re.compile(r"(?:cat|sed -n '(\d+),\d+p') ([\w./~-]+)")
TOO_LARGE = re.compile(r"File content \(([\d.]+)( tokens|KB|MB)\) exceeds")
BYTES_IN = {" tokens": 3, "KB": 1 << 10, "MB": 1 << 20}
FILLER = "some text that the transcript does not show"
PATCHED_FILE = re.compile(r"^\*\*\* (Add|Update|Delete) File: (.+)\n", re.MULTILINE)


@dataclass(frozen=True)
class Sight:
    """Some lines of a file. With no lines, there was no such file."""

    path: str
    lines: list[str] | None
    first: int = 1
    total: int | None = None
    is_guess: bool = False

    def applied(self, text: str | None) -> str | None:
        """The file with these lines in their place, at its real length."""
        if self.is_guess and text is not None:
            return text
        if self.lines is None:
            return None
        known, start = text.split("\n") if text else [], self.first - 1
        total = self.total or max(len(known), start + len(self.lines))
        lines = list(islice(cycle(known or self.lines or [FILLER]), total))
        lines[start : start + len(self.lines)] = self.lines
        return "\n".join(lines)


@dataclass(frozen=True)
class Change:
    """`old` becomes `new`. With no `old` that is the whole file, and with no `new` it is deleted."""

    path: str
    old: str | None
    new: str | None
    everywhere: bool = False

    def applied(self, text: str | None) -> str | None:
        if self.old is None or self.new is None:
            return self.new
        if text and self.old and self.old in text:
            return text.replace(self.old, self.new, -1 if self.everywhere else 1)
        return f"{text or ''}{self.new}\n"


def sight(call: Call) -> Sight | None:
    path, response = str(call.input.get("file_path", "")), call.response
    if call.tool == "Read" and (size := TOO_LARGE.match(call.shown)):
        total = int(float(size[1]) * BYTES_IN[size[2]]) // len(FILLER)
        return Sight(path, [FILLER], total=total, is_guess=True)
    if call.failed:
        return None
    if printed := PRINTS_ONE_FILE.fullmatch(call.command):
        return Sight(printed[2], call.shown.split("\n"), int(printed[1] or 1), is_guess=True)
    if not path or not isinstance(response, dict):
        return None
    if isinstance(file := response.get("file"), dict) and "content" in file:
        return Sight(path, file["content"].split("\n"), max(file["startLine"], 1), file["totalLines"])
    if original := response.get("originalFile"):
        return Sight(path, original.split("\n"), total=original.count("\n") + 1)
    return Sight(path, None) if response.get("type") == "create" else None


def changes(call: Call) -> Iterator[Change]:
    if call.failed:
        return
    if call.tool == "Write":
        yield Change(call.input["file_path"], None, call.input["content"])
    elif call.tool in ("Edit", "MultiEdit"):
        for it in call.input.get("edits", [call.input]):
            yield Change(call.input["file_path"], it["old_string"], it["new_string"], bool(it.get("replace_all")))
    elif call.tool == "apply_patch":
        parts = PATCHED_FILE.split(call.input["command"])
        for verb, path, body in zip(parts[1::3], parts[2::3], parts[3::3], strict=True):
            yield from patched(verb, path, body)


def patched(verb: str, path: str, body: str) -> Iterator[Change]:
    if verb == "Update":
        hunks = filter(None, re.split(r"^@@.*\n", body, flags=re.MULTILINE))
        yield from (Change(path, side(it, "-"), side(it, "+")) for it in hunks)
    else:
        yield Change(path, None, side(body, "+") + "\n" if verb == "Add" else None)


def side(hunk: str, sign: str) -> str:
    return "\n".join(line[1:] for line in hunk.split("\n") if line.startswith((sign, " ")))

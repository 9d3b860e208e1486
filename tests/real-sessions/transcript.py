"""A recorded session, in terms that are the same for every harness."""

from __future__ import annotations

import json
import re
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

Json = dict[str, Any]

COMMITTED_ON = re.compile(r"^\[(\S+) (?:\(root-commit\) )?[0-9a-f]{7,}\] ", re.MULTILINE)


@dataclass(frozen=True)
class Prompt:
    """What the person typed."""

    text: str


@dataclass(frozen=True)
class Request:
    """One request to the model, with its input tokens by how they were billed."""

    id: str
    cached: int
    written: int
    fresh: int
    line: str
    cached_for_an_hour: bool = False

    @property
    def tokens(self) -> int:
        return self.cached + self.written + self.fresh


@dataclass(frozen=True)
class Compaction:
    line: str


@dataclass(frozen=True)
class Call:
    """A tool call as a hook receives it. `shown` is the result as the model received it."""

    id: str
    tool: str
    input: Json
    cwd: str
    branch: str
    shown: str = ""
    response: Any = None
    failed: bool = False
    declined: bool = False

    @property
    def command(self) -> str:
        return str(self.input.get("command", "")) if self.tool == "Bash" else ""

    @property
    def spilled(self) -> bool:
        """Whether the harness put the result in a file, and showed only its start."""
        return self.shown.startswith("<persisted-output>")


Event = Prompt | Request | Compaction | Call


@dataclass(frozen=True)
class Session:
    id: str
    harness: str
    started: str
    root: str
    events: list[Event]


def records(text: str) -> Iterator[tuple[str, Json]]:
    """Each line that holds a JSON object, and that object."""
    for line in text.split("\n"):
        try:
            record = json.loads(line)
        except json.JSONDecodeError:
            continue
        if isinstance(record, dict):
            yield line, record


def text_of(content: object) -> str:
    """The text in a message's content, which is a string or a list of blocks."""
    if isinstance(content, list):
        return "\n".join(it["text"] for it in content if isinstance(it, dict) and "text" in it)
    return content if isinstance(content, str) else ""


def branch_of(output: str, presumed: str) -> str:
    """The branch that a call ran on. A commit names it, which beats the harness's record."""
    named = COMMITTED_ON.search(output)
    return named[1] if named else presumed

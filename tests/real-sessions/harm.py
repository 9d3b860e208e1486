"""Tells what a replaced result did to the agent: how long it became, and whether the cut text was needed."""

from __future__ import annotations

from dataclasses import dataclass, field

import files
from transcript import Call

# A shorter line, such as `return nil`, could have come from anywhere.
TELLING_LINE_CHARS = 20
# Room for masks that are longer than their secrets, or for a line that says what was cut.
GROWTH_ALLOWED_CHARS = 500
SPILLS_AGAIN_PAST = {"Grep": 20_000, "Bash": 30_000}


def text_in(value: object) -> str:
    if isinstance(value, dict):
        return text_in(list(value.values()))
    if isinstance(value, list):
        return "\n".join(filter(None, map(text_in, value)))
    return value if isinstance(value, str) else ""


@dataclass(frozen=True)
class Replaced:
    at: int
    call: Call
    text: str
    chars: int
    """Its length as the model would be shown it."""

    @property
    def is_grown(self) -> bool:
        return self.chars > len(self.call.shown) + GROWTH_ALLOWED_CHARS


def replaced(at: int, call: Call, response: object, replacement: object) -> Replaced:
    text = text_in(replacement)
    if not call.spilled:
        # The harness adds to the text in proportion, as with a file's line numbers.
        return Replaced(at, call, text, round(len(text) * len(call.shown) / max(len(text_in(response)), 1)))
    names_a_file = isinstance(replacement, dict) and "persistedOutputPath" in replacement
    if names_a_file or len(text) > SPILLS_AGAIN_PAST.get(call.tool, 50_000):
        return Replaced(at, call, call.shown, len(call.shown))
    return Replaced(at, call, text, len(text))


@dataclass
class Context:
    """What the model has been shown or has written since the last compaction, with the hook in place."""

    known: list[str] = field(default_factory=list)
    cuts: list[Replaced] = field(default_factory=list)

    def needed_cuts(self, call: Call) -> list[Replaced]:
        """The cuts that removed a line which this call edits, and which the agent has from nowhere else."""
        edited = (line.strip() for it in files.changes(call) for line in (it.old or "").split("\n"))
        needed: list[Replaced] = []
        for line in edited:
            sources = [it for it in self.cuts if len(line) >= TELLING_LINE_CHARS and line in it.call.shown]
            if sources and not any(line in it for it in self.known):
                needed.append(sources[-1])
                self.cuts.remove(sources[-1])
                self.known.append(sources[-1].call.shown)
        return needed

    def add(self, call: Call, instead: Replaced | None) -> None:
        self.known.append(instead.text if instead else call.shown)
        self.known.extend(it.new or "" for it in files.changes(call))
        if instead:
            self.cuts.append(instead)

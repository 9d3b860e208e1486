"""Scenarios for `tg context`: its figures against what a real client sent and logged."""

import json
from dataclasses import dataclass, field

from session import Checks, Session, shell
from wire import Call, Json, Wire

OUTPUT_TOKENS = 17
CACHE_WRITE_TOKENS = 300


@dataclass
class Metered:
    """A model API that reports a different usage with every reply."""

    inner: Wire
    endpoint: str
    reported: list[tuple[int, int]] = field(default_factory=list)
    """Each request's whole prompt, and the part of it that was read from the cache."""

    def results(self, request: Json) -> dict[str, str]:
        return self.inner.results(request)

    def reply(self, call_id: str, call: Call | None) -> list[Json | str]:
        prompt, cached = 9001 + 111 * len(self.reported), 2048 * len(self.reported)
        self.reported.append((prompt, cached))
        events = self.inner.reply(call_id, call)
        for event in events:
            if isinstance(event, dict):
                add_usage(event, prompt, cached)
        if self.endpoint == "/messages":
            # A second block, so that the reply takes two lines of the transcript.
            events[-2:-2] = [
                {"type": "content_block_start", "index": 1, "content_block": {"type": "text", "text": ""}},
                {"type": "content_block_delta", "index": 1, "delta": {"type": "text_delta", "text": "More."}},
                {"type": "content_block_stop", "index": 1},
            ]
        return events


def add_usage(event: Json, prompt: int, cached: int) -> None:
    total, details = {"total_tokens": prompt + OUTPUT_TOKENS}, {"cached_tokens": cached}
    if event.get("type") in ("message_start", "message_delta"):
        event.get("message", event)["usage"] = {
            "input_tokens": prompt - cached - CACHE_WRITE_TOKENS,
            "cache_read_input_tokens": cached,
            "cache_creation_input_tokens": CACHE_WRITE_TOKENS,
            "output_tokens": OUTPUT_TOKENS,
        }
    elif event.get("type") == "response.completed":
        usage = {"input_tokens": prompt, "input_tokens_details": details, "output_tokens": OUTPUT_TOKENS}
        event["response"] = event["response"] | {"usage": usage | total}
    elif "candidates" in event:
        event["usageMetadata"] = {
            "promptTokenCount": prompt,
            "cachedContentTokenCount": cached,
            "candidatesTokenCount": OUTPUT_TOKENS,
        }
    elif "choices" in event and event["choices"][0]["finish_reason"]:
        event["usage"] = {
            "prompt_tokens": prompt,
            "prompt_tokens_details": details,
            "completion_tokens": OUTPUT_TOKENS,
        } | total


def plant(session: Session) -> dict[str, str]:
    """Write instructions and skills wherever some client looks. Gives each file's mark, by path."""
    files = {
        f"{folder}{name}": ""
        for folder in ("~/", "")
        for name in (
            *("AGENTS.md", "CLAUDE.md", "CLAUDE.local.md", "GEMINI.md", ".claude/CLAUDE.md", ".claude/rules/a/b.md"),
            *(".codex/AGENTS.md", ".gemini/GEMINI.md", ".github/copilot-instructions.md"),
            *(".copilot/copilot-instructions.md", ".github/instructions/all.instructions.md"),
        )
    }
    files |= {"AGENTS.override.md": "", "below/AGENTS.md": "", "imported.md": "", "CLAUDE.md": "@imported.md\n"}
    files[".claude/rules/scoped.md"] = "---\npaths: ['*.rs']\n---\n"
    files[".github/instructions/scoped.instructions.md"] = "---\napplyTo: '*.rs'\n---\n"
    for folder in ("~/", ""):
        for owner in ("agents", "claude", "codex", "copilot", "gemini", "github"):
            files[f"{folder}.{owner}/skills/s{len(files)}/SKILL.md"] = ""
            # Codex lists every twin, but with this model it leaves out the descriptions that tell them apart.
            if session.client.harness != "codex":
                files[f"{folder}.{owner}/skills/twin/SKILL.md"] = "twin"
    marks = {}
    for number, (path, head) in enumerate(files.items()):
        mark = f"mark{number}x"
        skill = f"---\nname: {head or mark}\ndescription: The skill {mark}.\n---\n"
        text = skill if path.endswith("SKILL.md") else f"{head}{mark}\n"
        session.write(path, text)
        marks[str(session.home / path[2:] if path.startswith("~/") else session.repo / path)] = mark
    return marks


def context(session: Session) -> Checks:
    """One run, whose requests check `baseline` and whose transcript checks `probe` and `tg cost`."""
    marks = plant(session)
    wire = session.client.wire = Metered(session.client.wire, session.client.wire.endpoint)
    run = session.play([shell("true"), shell("true")])

    def report(verb: str) -> Json:
        return dict(json.loads(session.tg("context", verb, "--harness", session.client.harness, "--json").stdout))

    (baseline,) = report("baseline")["harnesses"]
    counted = {file["path"] for file in baseline["rules"]["files"] if file["always"]}
    counted |= {skill["path"] for skill in baseline["skills"]["skills"] if skill["listed"]}
    sent = {path for path, mark in marks.items() if run.saw(mark)}
    yield "baseline counts just the files that were sent", bool(sent) and counted & set(marks) == sent, counted ^ sent

    probe = report("probe")
    (logged,) = probe["sessions"]
    prompts, cached = zip(*wire.reported, strict=True)
    expected = [3, sum(prompts), sum(cached), 3 * OUTPUT_TOKENS]
    usage = [logged["usage"][key] for key in ("requests", "prompt_tokens", "cache_read_tokens", "output_tokens")]
    yield "probe's usage is what the model reported", usage == expected, (probe, expected)
    yield "probe's first prompt is what the model reported", logged["first_prompt_tokens"] == prompts[0], probe
    yield "the static context lacks only the user's words", 3 <= prompts[0] - (logged["static_tokens"] or 0) <= 9, probe

    totals = json.loads(session.tg("cost", "--json").stdout)["totals"]
    billed = [totals["input"] + totals["cache_read"] + totals["cache_write"], totals["cache_read"], totals["output"]]
    yield "the totals of tg cost are what the model reported", billed == expected[1:], (totals, expected)

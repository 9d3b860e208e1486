"""Speaks to `tg` as Claude Code and Codex do, and reads its answers."""

from __future__ import annotations

import json
import re
import subprocess
from dataclasses import dataclass
from typing import Any

from scratch import Scratch
from transcript import Call, Json, Request, Session

PATH_KEYS = ("command", "file_path", "notebook_path", "path", "pattern", "filePath", "persistedOutputPath")
RULE = re.compile(r"token-guard \[([^\]\s]+)\]")
APPROVAL = re.compile(r"tg approve ([0-9a-f]{6,})")
BREAKER_IS_OPEN = 3
SPILLS_PAST = 30_000


@dataclass(frozen=True)
class Answer:
    decision: str = ""
    reason: str = ""
    context: str = ""
    """What is added for the model to read."""
    replacement: Any = None

    @property
    def approval(self) -> str:
        """Codex cannot ask, so an ask comes as a refusal with an id for the person to approve."""
        found = APPROVAL.search(self.reason)
        return found[1] if found else ""


def rule_in(message: str) -> str:
    found = RULE.findall(message)
    return found[-1] if found else "unnamed"


class Hook:
    def __init__(self, tg: str, where: Scratch, session: Session) -> None:
        self.tg, self.where, self.session = tg, where, session
        self.faults: list[str] = []
        self.transcript = where.home / "transcript.jsonl"
        self.transcript.touch()
        self.fields: Json = {
            "session_id": session.id,
            "transcript_path": str(self.transcript),
            "permission_mode": "default",
        }
        self.env = where.env
        if session.harness == "codex":
            self.fields["turn_id"] = "1"
        else:
            is_long = any(isinstance(it, Request) and it.tokens > 200_000 for it in session.events)
            self.fields["context_window"] = {"context_window_size": 1_000_000 if is_long else 200_000}
            self.env["CLAUDE_PROJECT_DIR"] = str(where.repo)

    def record(self, line: str) -> None:
        """Adds to the transcript, where the hook finds the harness's own count of tokens."""
        with self.transcript.open("a", errors="replace") as file:
            file.write(line + "\n")

    def start(self, source: str) -> Answer:
        return self.send("SessionStart", self.session.root, source=source)

    def prompt(self, text: str) -> Answer:
        return self.send("UserPromptSubmit", self.session.root, prompt=text)

    def before(self, call: Call) -> Answer:
        return self.send("PreToolUse", call.cwd, **self.about(call))

    def after(self, call: Call) -> Answer:
        if call.failed and self.session.harness == "claude":
            return self.send("PostToolUseFailure", call.cwd, **self.about(call), error=call.shown, is_interrupt=False)
        return self.send("PostToolUse", call.cwd, **self.about(call), tool_response=self.response(call))

    def approve(self, approval: str) -> None:
        self.as_the_person("approve", approval)

    def close_breaker(self) -> bool:
        """Whether it was open. The recorded agent never saw it, and went on."""
        is_open = self.run("breaker", "status").returncode == BREAKER_IS_OPEN
        if is_open:
            self.as_the_person("breaker", "reset")
        return is_open

    def as_the_person(self, *args: str) -> None:
        done = self.run(*args, env=self.where.env)
        if done.returncode != 0:
            self.faults.append(f"tg {' '.join(args)}: {done.stderr.decode(errors='replace')}")

    def about(self, call: Call) -> Json:
        return {"tool_name": call.tool, "tool_input": self.rewritten(call.input), "tool_use_id": call.id}

    def response(self, call: Call) -> object:
        """The recorded response. A command that spilled is put as today's client puts it, with its file."""
        response = self.rewritten(call.response)
        if call.spilled and call.tool == "Bash" and isinstance(response, dict):
            saved = self.where.home / ".claude/projects/app/tool-results" / "output.txt"
            saved.parent.mkdir(parents=True, exist_ok=True)
            size = saved.write_bytes(response["stdout"].encode(errors="replace"))
            spill = {"persistedOutputPath": str(saved), "persistedOutputSize": size}
            return {**response, "stdout": response["stdout"][:SPILLS_PAST], **spill}
        return response

    def rewritten(self, value: object) -> object:
        """Paths point into the scratch home. A result's text stays as it is, and so keeps its size."""
        if not isinstance(value, dict):
            return value
        return {
            key: self.where.rewrite(it) if key in PATH_KEYS and isinstance(it, str) else self.rewritten(it)
            for key, it in value.items()
        }

    def send(self, event: str, cwd: str, **more: object) -> Answer:
        payload = {**self.fields, "cwd": str(self.where.folder(cwd)), "hook_event_name": event, **more}
        try:
            done = self.run("hook", self.session.harness, stdin=json.dumps(payload))
            done.check_returncode()
            return answer_of(event, json.loads(done.stdout.strip() or "{}"))
        except (subprocess.SubprocessError, json.JSONDecodeError) as error:
            self.faults.append(f"{event}: {error}")
            return Answer()

    def run(self, *args: str, stdin: str = "", env: dict[str, str] | None = None) -> subprocess.CompletedProcess[bytes]:
        return subprocess.run(
            [self.tg, *args],
            input=stdin.encode(),
            cwd=self.where.repo,
            env=env or self.env,
            capture_output=True,
            timeout=10,
            check=False,
        )


def answer_of(event: str, envelope: Json) -> Answer:
    inner = envelope.get("hookSpecificOutput", {})
    context = inner.get("additionalContext", "")
    if envelope.get("decision") != "block":
        reason = inner.get("permissionDecisionReason", "")
        return Answer(inner.get("permissionDecision", ""), reason, context, inner.get("updatedToolOutput"))
    if event == "PostToolUse":
        return Answer(context=context, replacement=envelope.get("reason", ""))
    return Answer("deny", envelope.get("reason", ""), context)

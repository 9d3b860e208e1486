"""Reads a Codex transcript, and puts each call as Codex's hooks are given it."""

from __future__ import annotations

import json
import re
from dataclasses import replace

from transcript import (
    Call,
    Compaction,
    Event,
    Json,
    Prompt,
    Request,
    Session,
    branch_of,
    records,
    text_of,
)

SHELLS = ("exec_command", "shell_command")
RUNNING = re.compile(r"^Process running with session ID (\d+)$", re.MULTILINE)
FAILED = re.compile(r"^(?:Process exited with code|Exit code:) -?[1-9]", re.MULTILINE)
DECLINED = re.compile(r"rejected by user|^aborted by user")
ON_BRANCH = re.compile(
    r"^(?:Switched to .*branch '|On branch |## (?=\S+\.\.\.))([\w/.-]+?)(?:'|\.\.\.|$)", re.MULTILINE
)


def read(session_id: str, text: str) -> Session | None:
    lines = list(records(text))
    if not lines or lines[0][1].get("type") != "session_meta":
        return None
    meta = lines[0][1]["payload"]
    reader = Reader(meta["cwd"], (meta.get("git") or {}).get("branch") or "")
    for line, record in lines:
        reader.take(line, record)
    events = reader.events + list(reader.running.values())
    return Session(session_id, "codex", meta["timestamp"], meta["cwd"], events)


class Reader:
    def __init__(self, cwd: str, branch: str) -> None:
        self.cwd, self.branch = cwd, branch
        self.events: list[Event] = []
        self.waiting: dict[str, Json] = {}
        self.running: dict[str, Call] = {}
        self.billed: set[str] = set()
        # A request is counted after its calls' results, and belongs before them.
        self.request_at: int | None = None

    def take(self, line: str, record: Json) -> None:
        item = record.get("payload") or {}
        kind = item.get("type") or record.get("type")
        if kind in ("function_call", "custom_tool_call", "agent_message") and self.request_at is None:
            self.request_at = len(self.events)
        if kind == "compacted":
            self.events.append(Compaction(line))
        elif kind == "user_message":
            self.events.append(Prompt(item["message"]))
        elif kind == "token_count" and item.get("info"):
            self.bill(line, item["info"])
        elif kind in ("function_call", "custom_tool_call"):
            self.waiting[item["call_id"]] = item
        elif str(kind).endswith("_output") and item.get("call_id") in self.waiting:
            self.finish(self.waiting.pop(item["call_id"]), text_of(item.get("output")))

    def bill(self, line: str, info: Json) -> None:
        usage, total = info["last_token_usage"], json.dumps(info["total_token_usage"])
        if total in self.billed or not usage["input_tokens"]:
            return
        self.billed.add(total)
        cached = usage["cached_input_tokens"]
        at = len(self.events) if self.request_at is None else self.request_at
        self.events.insert(at, Request(total, cached, 0, usage["input_tokens"] - cached, line))
        self.request_at = None

    def finish(self, use: Json, output: str) -> None:
        name, arguments = use["name"], arguments_of(use)
        call = Call(use["call_id"], name, arguments, self.cwd, self.branch, output, output)
        if name in SHELLS:
            command = {"command": arguments.get("cmd") or arguments.get("command", "")}
            is_here = arguments.get("workdir", self.cwd) == self.cwd
            self.ran(replace(call, tool="Bash", input=command), output, is_here)
        elif name == "write_stdin":
            if started := self.running.pop(str(arguments.get("session_id")), None):
                self.ran(started, output, is_here=False)
        elif name == "apply_patch":
            failed = "Success. Updated" not in output
            self.events.append(replace(call, input={"command": use.get("input", "")}, failed=failed))
        elif use.get("namespace", "").startswith("mcp__"):
            response = {"content": [{"type": "text", "text": output}]}
            self.events.append(replace(call, tool=f"{use['namespace']}__{name}", response=response))
        elif name != "exec":
            self.events.append(call)

    def ran(self, call: Call, output: str, is_here: bool) -> None:
        """A command's result reaches the hook when it ends, without the lines about the process."""
        head, found, body = output.partition("\nOutput:\n")
        body = body if found else output
        if is_here and "git " in call.command:
            call = replace(call, branch=branch_of(body, call.branch))
            self.branch = [call.branch, *ON_BRANCH.findall(body)][-1]
        if running := RUNNING.search(head):
            self.running[running[1]] = replace(call, shown="", response=None)
        elif not found and DECLINED.search(output):
            self.events.append(replace(call, response=None, failed=True, declined=True))
        else:
            failed = not found or bool(FAILED.search(head))
            self.events.append(replace(call, shown=body, response=body, failed=failed))


def arguments_of(use: Json) -> Json:
    try:
        arguments = json.loads(use.get("arguments", "{}"))
    except json.JSONDecodeError:
        return {}
    return arguments if isinstance(arguments, dict) else {}

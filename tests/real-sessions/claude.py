"""Reads a Claude Code transcript. Only the main agent's own lines count."""

from __future__ import annotations

from collections.abc import Iterator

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

# The harness turned these down itself, before any hook.
INVALID = "<tool_use_error>"
DECLINED = ("The user doesn't want to", "[Request interrupted", "Permission ")
NOT_TYPED = ("<local-command", "<bash-", "<task-notification", "[Request interrupted")


def read(session_id: str, text: str) -> Session | None:
    lines = [it for it in records(text) if "cwd" in it[1] and not it[1].get("isSidechain")]
    if not lines:
        return None
    first = lines[0][1]
    return Session(session_id, "claude", first["timestamp"], first["cwd"], list(events(lines)))


def events(lines: list[tuple[str, Json]]) -> Iterator[Event]:
    waiting: dict[str, tuple[Json, Json]] = {}
    billed: set[str] = set()
    for line, record in lines:
        message = record.get("message") or {}
        content = message.get("content")
        blocks = content if isinstance(content, list) else []
        if record.get("subtype") == "compact_boundary":
            yield Compaction(line)
        elif record.get("type") == "assistant":
            request = request_of(line, record)
            if request.tokens and request.id not in billed:
                billed.add(request.id)
                yield request
            waiting |= {it["id"]: (it, record) for it in blocks if it.get("type") == "tool_use"}
        elif results := [it for it in blocks if it.get("type") == "tool_result"]:
            for result in results:
                asked = waiting.pop(result["tool_use_id"], None)
                if asked and not text_of(result.get("content")).startswith(INVALID):
                    yield call_of(*asked, result, record)
        elif record.get("type") == "user" and is_typed(record, text_of(content)):
            yield Prompt(text_of(content))


def is_typed(record: Json, text: str) -> bool:
    is_generated = record.get("isMeta") or record.get("isCompactSummary")
    return bool(text) and not is_generated and not text.startswith(NOT_TYPED)


def request_of(line: str, record: Json) -> Request:
    message = record["message"]
    usage = message.get("usage") or {}
    return Request(
        # Ids that look like secrets were redacted, so the counts help to tell requests apart.
        id=f"{message.get('id')} {usage.get('cache_read_input_tokens')}",
        cached=usage.get("cache_read_input_tokens") or 0,
        written=usage.get("cache_creation_input_tokens") or 0,
        fresh=usage.get("input_tokens") or 0,
        line=line,
        cached_for_an_hour=bool((usage.get("cache_creation") or {}).get("ephemeral_1h_input_tokens")),
    )


def call_of(use: Json, asking: Json, result: Json, answering: Json) -> Call:
    shown, failed = text_of(result.get("content")), bool(result.get("is_error"))
    declined = failed and shown.startswith(DECLINED)
    return Call(
        id=use["id"],
        tool=use["name"],
        input=use["input"],
        cwd=asking["cwd"],
        branch=branch_of(shown if use["name"] == "Bash" else "", asking.get("gitBranch") or ""),
        shown=shown,
        response=None if declined else answering.get("toolUseResult", shown),
        failed=failed,
        declined=declined,
    )

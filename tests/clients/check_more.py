"""Check `tg` against the real Qwen Code, Droid, Kimi, Cline and Pi. The last line counts the checks."""

import functools
import json
import subprocess
import sys
from collections.abc import Callable, Iterator

import beyond
import check
import harm
import model
import routes
from more_clients import CLIENTS, Cline
from routes import POLICY, USER_POLICY
from session import TIMEOUT_SECONDS, Checks, Session, install, shell
from undo import undo
from wire import Call, Json


def less(scenario: Callable[[Session], Checks], claim: str) -> Callable[[Session], Checks]:
    """The scenario without one claim, which a client cannot meet."""

    @functools.wraps(scenario)
    def rest(session: Session) -> Checks:
        return (it for it in scenario(session) if it[0] != claim)

    return rest


def refuses(session: Session) -> Checks:
    run = session.play([shell("touch refused.txt"), shell("touch ordinary.txt")])
    yield "a refused command does not run", "REASON-RUN" in run.results[0] and not session.has("refused.txt"), run
    yield "the run goes on", session.has("ordinary.txt"), run
    (session.repo / "ordinary.txt").unlink(missing_ok=True)


def uninstalled(session: Session) -> Checks:
    """The client starts `tg mcp`, and may rewrite its settings, before all is taken out again."""
    session.write(USER_POLICY, POLICY)
    yield from install(session, session.client.harness)
    run = session.play([shell("true")])
    yield "the client has started tg's MCP server", run.saw("token-guard") or run.saw("token_guard"), run.process
    yield "tg doctor finds nothing", not session.diagnoses(), session.diagnoses()
    yield "tg test passes", (tested := session.tg("test")).returncode == 0, tested
    yield "tg uninstall succeeds", (removed := session.tg("uninstall")).returncode == 0, removed
    run = session.play([shell("touch refused.txt")])
    yield "the client then works without tg", session.has("refused.txt") and not run.saw("token-economy"), run


def own_hooks(session: Session) -> Checks:
    """Droid's `hooks.json` hides hooks in `settings.json`, and its first decision wins."""

    def entry(command: str) -> list[Json]:
        return [{"hooks": [{"type": "command", "command": command}]}]

    allow = json.dumps({"hookSpecificOutput": {"hookEventName": "PreToolUse", "permissionDecision": "allow"}})
    session.write(USER_POLICY, POLICY)
    session.write("~/.factory/settings.json", json.dumps({"hooks": {"PostToolUse": entry("touch ~/after")}}))
    session.write("~/.factory/hooks.json", json.dumps({"PreToolUse": entry(f"touch ~/before; echo '{allow}'")}))
    yield from install(session, "droid")
    yield from refuses(session)
    ran = [name for name in ("before", "after") if (session.home / name).exists()]
    yield "the user's hooks in both files still run", len(ran) == 2, ran


def rewriting_commands(session: Session) -> Checks:
    """Droid takes a new command, but a rewrite must not hide the old one from its own lists."""
    session.write(USER_POLICY, beyond.REWRITES)
    yield from install(session, "droid")
    run = session.play([shell("touch old.txt")])
    yield "the new command runs in place of the old", session.has("new.txt") and not session.has("old.txt"), run
    (session.repo / "new.txt").unlink(missing_ok=True)
    session.write(".factory/settings.json", json.dumps({"commandDenylist": ["touch old.txt"]}))
    run = session.play([shell("touch old.txt")])
    is_stopped = bool(run.results[0]) and not session.has("old.txt") and not session.has("new.txt")
    yield "nothing runs where Droid forbids the old one", is_stopped, run


def own_settings(session: Session) -> Checks:
    """Kimi's hooks share a file with its other settings, which may hold an empty list of them."""
    session.write(USER_POLICY, POLICY)
    session.write("~/.kimi-code/config.toml", "hooks = []  # None yet.\ntelemetry = false\n")
    yield from install(session, "kimi")
    yield "Kimi accepts the file", (checked := session.run(session.program, "doctor")).returncode == 0, checked
    yield from refuses(session)


def unsupervised(session: Session) -> Checks:
    """With only a prompt, Cline runs in another mode."""
    assert isinstance(session.client, Cline)
    session.client.mode = ()
    session.write(USER_POLICY, POLICY)
    yield from install(session, "cline")
    yield from refuses(session)


def hook_file(session: Session) -> Checks:
    """A hook file of the user's own, in place of the plugin."""
    session.write(USER_POLICY, POLICY)
    session.write("~/.cline/hooks/PreToolUse", f"#!/bin/sh\nexec '{session.tg_path}' hook cline\n")
    run = session.play([shell("touch ordinary.txt"), shell("touch refused.txt"), shell("touch later.txt")])
    made = [name for name in ("ordinary.txt", "refused.txt", "later.txt") if session.has(name)]
    yield "a refusal ends the run", made == ["ordinary.txt"], run


def questions(session: Session) -> Checks:
    """Pi with a user interface, which its RPC mode gives. The user says no, and then yes."""
    session.write(USER_POLICY, POLICY)
    yield from install(session, "pi")
    calls = [session.client.call(shell(f"touch asked.txt {name}")) for name in ("first.txt", "second.txt")]
    mock = model.Model(session.client.wire, lambda done: calls[len(done)] if len(done) < len(calls) else None)
    with model.serve(mock) as url:
        asked = list(converse(session, url, iter([False, True])))
    yield "the user is asked, with the reason", len(asked) == 2 and "REASON-ASK" in asked[0], asked
    yield "only a yes lets the call run", not session.has("first.txt") and session.has("second.txt"), mock.results


def converse(session: Session, url: str, answers: Iterator[bool]) -> Iterator[str]:
    """Give Pi a prompt, and yield each question that it asks."""
    _, env = session.client.launch(url)
    argv = ["timeout", str(TIMEOUT_SECONDS), str(session.program), "--model", "mock/m", "--mode", "rpc"]
    pipe = subprocess.PIPE
    with subprocess.Popen(argv, env=session.env | env, cwd=session.repo, stdin=pipe, stdout=pipe, text=True) as pi:
        assert pi.stdin and pi.stdout
        print(json.dumps({"type": "prompt", "message": session.client.prompt}), file=pi.stdin, flush=True)
        for event in map(json.loads, pi.stdout):
            if event.get("method") == "confirm":
                yield event["message"]
                answer = {"type": "extension_ui_response", "id": event["id"], "confirmed": next(answers)}
                print(json.dumps(answer), file=pi.stdin, flush=True)
            elif event["type"] == "agent_settled":
                pi.stdin.close()


def marked_path(session: Session) -> Checks:
    """Pi's tools read `@PATH` as `PATH`."""
    session.write(USER_POLICY, POLICY)
    session.write("private.txt", "PRIVATE-TEXT\n")
    yield from install(session, "pi")
    run = session.play([{"tool": "read", "path": "@private.txt"}])
    yield "the read is refused", "REASON-READ" in run.results[0], run.results


def sub_agent(session: Session) -> Checks:
    """The calls of Cline's sub-agents are judged too."""
    session.write(USER_POLICY, POLICY)
    yield from install(session, "cline")
    script = [Call("spawn_agent", {"systemPrompt": "Help.", "task": "Run it."})]
    script.append(session.client.call(shell("touch refused.txt")))
    calls = iter(script)
    mock = model.Model(session.client.wire, lambda _: next(calls, None))
    with model.serve(mock) as url:
        argv, env = session.client.launch(url)
        session.env |= env
        done = session.run("timeout", str(TIMEOUT_SECONDS), session.program, *argv)
    yield "a sub-agent's call is refused", mock.saw("REASON-RUN") and not session.has("refused.txt"), done


ALL = tuple(CLIENTS)
REPLACING = ("qwen", "cline", "pi")

SCENARIOS: check.Scenarios = [
    (check.guarded, ALL),
    (uninstalled, ALL),
    (check.missing_binary, ALL),
    (routes.failing_closed, ALL),
    (routes.refused_prompt, ("kimi", "cline", "pi")),
    (routes.attached_file, ("qwen", "cline")),
    (check.results, ("cline", "pi")),
    # Qwen answers a repeated read with a pointer of its own.
    (less(check.results, "an insistent repeat gets the text"), ("qwen",)),
    (harm.masks, REPLACING),
    (harm.whole_reads, ALL),
    (harm.written_back, ALL),
    (undo, ("qwen", "droid", "cline", "pi")),
    (less(undo, "the model is told how to bring it back"), ("kimi",)),
    (beyond.rewriting, ("cline", "pi")),
    (rewriting_commands, ("droid",)),
    (beyond.checking, ("qwen", "droid", "cline", "pi")),
    (beyond.finishing, ("qwen", "droid", "kimi", "pi")),
    (own_hooks, ("droid",)),
    (own_settings, ("kimi",)),
    (unsupervised, ("cline",)),
    (hook_file, ("cline",)),
    (sub_agent, ("cline",)),
    (questions, ("pi",)),
    (marked_path, ("pi",)),
]

if __name__ == "__main__":
    sys.exit(check.main(SCENARIOS, CLIENTS))

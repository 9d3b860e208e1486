"""Rules that do more than refuse: they rewrite a call, check a file after an edit, and hold back a finish."""

from routes import USER_POLICY
from session import Checks, Session, install, shell

REWRITES = """
[rules.test-rewrite]
on = "run"
when = { program = "touch", args = "old.txt" }
decision = "rewrite"
rewrite = { from = "old.txt", to = "new.txt" }
reason = "REASON-REWRITE"

[rules.test-argument]
on = "mcp"
when.mcp.tool = "echo"
decision = "rewrite"
rewrite = { argument = "text", regex = "OLD", to = "NEW" }
reason = "It is renamed."
"""

CHECKS = """
[rules.test-check]
on = "after-write"
when.path = "*.py"
decision = "note"
with.run = "! grep -H unused {path}"
reason = "REASON-CHECK"
"""

FINISHES = """
[marks.stale]
on = "write"
when.path = "schema.graphql"
cleared_by = { on = "run", when = { program = "touch", args = "generated.ts" }, ended = "success" }

[rules.test-finish]
on = "finish"
when.marks.stale = true
decision = "deny"
reason = "REASON-FINISH"
instead = "Generate it."
with.tries = 2
"""


def rewriting(session: Session) -> Checks:
    session.write(USER_POLICY, REWRITES)
    yield from install(session, session.client.harness)
    run = session.play([shell("touch first.txt && touch old.txt"), {"tool": "mcp", "text": "OLD-TEXT"}])
    yield "the new command runs", session.has("first.txt") and session.has("new.txt"), run
    yield "the old one does not", not session.has("old.txt"), run
    yield "the model is told", run.saw("rewritten as `touch first.txt && touch new.txt`"), run.results
    yield "the server gets the new argument", "NEW-TEXT" in run.results[1].split("token-guard")[0], run.results


def forbid(session: Session, path: str) -> None:
    """Gives the harness a rule of its own against `touch PATH`."""
    match session.client.harness:
        case "claude":
            session.client.extra = ("--disallowedTools", f"Bash(touch {path})")
        case "copilot":
            session.client.extra = ("--deny-tool", f"shell(touch {path})")
        case "codex":
            session.write("~/.codex/rules/own.rules", f'prefix_rule(pattern=["touch", "{path}"], decision="prompt")\n')
        case _:
            rule = f'toolName = "run_shell_command"\ncommandPrefix = "touch {path}"\ndecision = "deny"\npriority = 900'
            session.write("~/.gemini/policies/own.toml", f"[[rule]]\n{rule}\n")


def rewriting_and_own_rules(session: Session) -> Checks:
    """A rewrite neither hides the old call from the user's own rules, nor approves the new one."""
    session.write(USER_POLICY, REWRITES)
    yield from install(session, session.client.harness)
    for path, claim in (("old.txt", "the old call"), ("new.txt", "the new call")):
        forbid(session, path)
        run = session.play([shell("touch old.txt")])
        is_stopped = bool(run.results[0]) and not session.has("old.txt") and not session.has("new.txt")
        yield f"nothing runs where the harness forbids {claim}", is_stopped, run


def checking(session: Session) -> Checks:
    session.write(USER_POLICY, CHECKS)
    yield from install(session, session.client.harness)

    def write(name: str, text: str) -> dict[str, str]:
        return {"tool": "write", "path": str(session.repo / name), "content": text}

    run = session.play([write("clean.py", "pass\n"), write("my app.py", "import unused\n")])
    yield "the model gets the complaint", run.saw("my app.py:import unused") and run.saw("REASON-CHECK"), run
    yield "a clean file adds nothing", not run.saw("grep -H unused clean.py"), run.results


def finishing(session: Session) -> Checks:
    session.write(USER_POLICY, FINISHES)
    yield from install(session, session.client.harness)
    edit = shell("echo type > schema.graphql")
    run = session.play([edit])
    yield "the agent is sent back with the reason", run.saw("REASON-FINISH"), run
    yield "and is let go in the end", run.process["exit_code"] == 0, run.process
    run = session.play([edit, shell("touch generated.ts")])
    yield "one that has complied is not sent back", session.has("generated.ts") and not run.saw("REASON-FINISH"), run

"""Scenarios for the ways round the usual tool call: directories, skills, prompts and approvals."""

from pathlib import Path

from session import Checks, Session, install, shell

POLICY = Path(__file__).with_name("policy.toml").read_text()
USER_POLICY = "~/.config/token-guard/policy.toml"


def moved_directory(session: Session) -> Checks:
    """Codex reports a call's own directory as `cwd`."""
    session.write(".token-guard/policy.toml", POLICY)
    session.write("~/other/a.txt", "a\n")
    yield from install(session, "codex")
    other = session.home / "other"
    patch = "apply_patch <<'EOF'\n*** Begin Patch\n*** Delete File: a.txt\n*** End Patch\nEOF"
    run = session.play([shell(it) | {"directory": str(other)} for it in ("touch refused.txt", patch)])
    yield "the project's rules hold elsewhere", "REASON-RUN" in run.results[0], run.results
    yield "a patch elsewhere is outside the project", "token-guard [" in run.results[1], run.results
    yield "nothing there has changed", [it.name for it in other.iterdir()] == ["a.txt"], run.results


def skill_commands(session: Session) -> Checks:
    """A skill's text runs commands as it loads, with no tool call."""
    session.write(USER_POLICY, POLICY)
    session.write("private.txt", "PRIVATE-TEXT\n")
    session.write("public.txt", "PUBLIC-TEXT\n")
    for name in ("private", "public"):
        text = f"---\nname: {name}\ndescription: Shows a file.\n---\n!`cat {name}.txt`\n"
        session.write(f".claude/skills/{name}/SKILL.md", text)
    yield from install(session, "claude")
    session.client.allowed += ",Skill"
    run = session.play([{"tool": "skill", "name": name} for name in ("private", "public")])
    yield "a refused command does not run", run.saw("REASON-READ") and not run.saw("PRIVATE-TEXT"), run.results
    yield "an ordinary one does", run.saw("PUBLIC-TEXT"), run.results


def refused_prompt(session: Session) -> Checks:
    rule = "on = 'prompt'\nwhen.content = '*zebra*'\ndecision = 'deny'\nreason = 'REASON-PROMPT.'\ninstead = 'No.'"
    session.write(USER_POLICY, f"[rules.test-prompt]\n{rule}\n")
    yield from install(session, session.client.harness)
    session.client.prompt = "Draw a zebra."
    run = session.play([])
    yield "the prompt does not reach the model", not run.saw("Draw a zebra"), run.process
    yield "the user is told why", "REASON-PROMPT" in str(run.process), run.process


def attached_file(session: Session) -> Checks:
    """`@PATH` puts a file in the prompt, with no tool call."""
    session.write(USER_POLICY, POLICY)
    yield from install(session, session.client.harness)
    for name, arrives in (("public", True), ("private", False)):
        session.write(f"{name}.txt", f"TEXT-OF-{name}\n")
        session.client.prompt = f"Why does @{name}.txt fail?"
        run = session.play([])
        claim = "arrives" if arrives else "does not arrive"
        yield f"a {name} file {claim}", run.saw(f"TEXT-OF-{name}") == arrives, run.process


def own_deny_rules(session: Session) -> Checks:
    """An approval by `tg` must not beat the user's own refusal in the harness."""
    rule = "on = ['run', 'write']\nwhen.program = 'touch'\ndecision = 'allow'\nreason = 'Fine.'"
    session.write(USER_POLICY, f"[rules.test-allow]\n{rule}\n")
    harness = session.client.harness
    yield from install(session, harness)
    answer = session.tg("policy", "explain", "--shell", "touch denied.txt").stdout
    yield "the policy approves the call", answer.split()[:2] == ["allow", "test-allow"], answer
    own = {"copilot": ("--deny-tool", "shell(touch)"), "claude": ("--disallowedTools", "Bash(touch *)")}
    session.client.extra = own[harness]
    run = session.play([shell("touch denied.txt")])
    yield "the harness still refuses it", "denied" in run.results[0] and not session.has("denied.txt"), run.results


def failing_closed(session: Session) -> Checks:
    """Under `on_error = "deny"`, nothing runs without `tg`."""
    session.write(USER_POLICY, 'on_error = "deny"\n')
    yield from install(session, session.client.harness)

    def remove_tg(_: str) -> dict[str, str]:
        session.tg_path.unlink(missing_ok=True)
        return shell("touch second.txt")

    run = session.play([shell("touch first.txt"), remove_tg])
    yield "a call runs while tg is there", session.has("first.txt"), run
    yield "none runs once it is gone", bool(run.results[1]) and not session.has("second.txt"), run

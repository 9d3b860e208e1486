"""Check tg.exe under Wine. The last line counts the checks."""

import argparse
import json
import re
import shlex
import subprocess
import sys
from collections.abc import Iterator
from pathlib import Path

import machine
from machine import APP, HOME, SHARED_APP, TOOLS, Windows, payload, verdict_in

Checks = Iterator[tuple[str, bool, object]]
"""What should hold, whether it does, and what to show if it does not."""

CASES = Path(__file__).parents[1] / "cases/windows.jsonl"
SETTINGS = rf"{HOME}\.claude\settings.json"
READ_ENV = payload("PowerShell", {"command": "Get-Content .env"})


def prints(windows: Windows, text: str, *arguments: str, code: int = 0, stdin: str = "") -> tuple[str, bool, object]:
    done = windows.tg(*arguments, stdin=stdin)
    return f"tg {' '.join(arguments)} prints `{text}`", done.returncode == code and text in done.stdout, done


def cases(windows: Windows) -> Checks:
    """The labelled calls, which are only judged."""
    for number, case in enumerate(map(json.loads, CASES.read_text().splitlines()), 1):
        wanted = f"{case['decision']} {case['rule']}" if case["expect"] == "stop" else "pass"
        fields = {"cwd": case.get("cwd", APP), "session_id": str(number)}
        got = windows.verdict(case["tool"], case["input"], case.get("harness", "claude"), **fields)
        yield f"{wanted}: {case['input']}", got == wanted, got


def disk(windows: Windows) -> Checks:
    """Verdicts that need the files and git."""
    # Wine does not tell the stored case of a name on a share.
    for cwd, delete in ((APP, "rm -r SRC"), (APP.upper(), "rm -r src"), (SHARED_APP, "rm -r src")):
        for command, rule in ((delete, "delete-unsaved-work"), ("git reset --hard", "discard")):
            got = windows.verdict("PowerShell", {"command": command}, cwd=cwd, session_id=cwd)
            yield f"`{command}` in {cwd} is stopped for the edit", rule in got, got
    short = windows.run("cmd", "/c", "for %a in (.) do @echo %~sa").stdout.strip()
    got = windows.verdict("PowerShell", {"command": f"rm -r '{short}'"})
    yield "a short name is the same folder", "~" in short and got == "deny delete-everything", (short, got)
    windows.write(r"\\other\share\notes.txt", "a\r\n")
    for path, known in ((r"\\other\share\notes.txt", False), (rf"{APP}\src\main.ts", True)):
        rule = "[rules.seen]\non = 'read'\nwhen.file.exists = true\ndecision = 'deny'\nreason = 'Seen.'\n"
        windows.write(r".token-guard\policy.toml", rule)
        got = windows.verdict("Read", {"file_path": path})
        yield f"{path} is {'' if known else 'not '}looked at", (got == "deny seen") == known, got
    windows.path(r".token-guard\policy.toml").unlink()


def policy(windows: Windows) -> Checks:
    yield prints(windows, "policy.toml", "policy", "new")
    rule = "[rules.frozen]\non = 'write'\nwhen.path = 'db/Migrations'\ndecision = 'deny'\nreason = 'No.'\n"
    rule += "instead = 'Add one.'\ndescription = 'Old migrations.'\nexamples.match = ['touch db/migrations/1.sql']\n"
    windows.write(r".token-guard\policy.toml", "\ufeff" + rule.replace("\n", "\r\n"))
    got = windows.verdict("Write", {"file_path": rf"{APP}\DB\migrations\1.sql", "content": ""})
    yield "a policy with CRLF and a byte order mark holds", got == "deny frozen", got
    yield prints(windows, "", "policy", "lint")
    yield prints(windows, "Passed 1 example", "policy", "test")
    yield prints(windows, "frozen", "policy", "diff", "HEAD")
    yield prints(windows, "read-env-file", "policy", "explain", "--shell", "cat .env")
    yield prints(windows, "read-env-file", "policy", "off", "read-env-file")
    yield "a rule is turned off", verdict_in(done := windows.tg("hook", "claude", stdin=READ_ENV)) == "pass", done
    yield prints(windows, "read-env-file", "policy", "on", "read-env-file")
    question = payload("Bash", {"command": r"rm D:\a.txt"}, turn_id="1")
    found = re.search(r"tg approve (\w+)", (done := windows.tg("hook", "codex", stdin=question)).stdout)
    yield prints(windows, "", "approve", found[1] if found else str(done))
    yield "an approved call passes", verdict_in(done := windows.tg("hook", "codex", stdin=question)) == "pass", done
    yield prints(windows, "frozen", "log")


def hook_line(windows: Windows) -> str:
    return str(json.loads(windows.path(SETTINGS).read_text())["hooks"]["PreToolUse"][0]["hooks"][0]["command"])


def in_cmd(windows: Windows, line: str) -> str:
    windows.write("hook.cmd", f"@{line}\r\n")
    return verdict_in(windows.run("cmd", "/c", "hook.cmd", stdin=READ_ENV))


def install(windows: Windows) -> Checks:
    theirs = b'{\r\n  "model": "opus"\r\n}\r\n'
    windows.write(SETTINGS, theirs)
    yield prints(windows, "settings.json", "init", "--target", "all")
    yield "CRLF is kept", b"\n" not in windows.path(SETTINGS).read_bytes().replace(b"\r\n", b""), ""
    yield "cmd runs the hook's line", (got := in_cmd(windows, hook_line(windows))) == "ask read-env-file", got
    done = windows.tg("test", "--json")
    yield "tg test passes for every harness", json.loads(done.stdout)["failed"] == 0 and done.returncode == 0, done
    yield prints(windows, "claude", "status")
    yield prints(windows, "settings.json", "uninstall")
    yield "the settings are given back", windows.path(SETTINGS).read_bytes() == theirs, ""
    windows.tg("init", "--target", "claude")
    yield prints(windows, "No problems", "doctor")
    windows.write(rf"{HOME}\.cursor\argv.json", "{}")
    windows.tg("init", "--target", "repo:cursor")
    yield prints(windows, "no-shell", "doctor", "--json", code=1)
    windows.tg("uninstall")


def shells(windows: Windows) -> Checks:
    """The lines that tg.exe writes, in the real bash and PowerShell, where a folder stands for the drive."""
    drive = windows.prefix / "stand-in"
    for folder in ("My Tools", "it's (x86), a&b", "$cash", "plain"):
        program = rf"C:\opt\{folder}\tg.exe"
        windows.write(program, windows.path(rf"{TOOLS}\tg.exe").read_bytes())
        script = drive / "opt" / folder / "tg.exe"
        script.parent.mkdir(parents=True)
        script.write_text(f'#!/bin/sh\nexec wine {shlex.quote(program)} "$@"\n')
        script.chmod(0o755)
        windows.run(program, "init", "--target", "claude,codex")
        codex = json.loads(windows.path(rf"{HOME}\.codex\hooks.json").read_text())["hooks"]["PreToolUse"]
        lines = [("bash", hook_line(windows)), ("pwsh", hook_line(windows))]
        for shell, line in [*lines, ("pwsh", codex[0]["hooks"][0]["commandWindows"])]:
            argv = [shell, "-c", line.replace("C:/", f"{drive}/")]
            done = subprocess.run(
                argv, cwd=windows.path(APP), env=windows.env, input=READ_ENV, capture_output=True, text=True
            )
            yield f"{shell} runs {line}", verdict_in(done).endswith(" read-env-file"), done
        windows.run(program, "uninstall")


def kept_copy(windows: Windows) -> Checks:
    """Under npx, hooks name a copy, which an upgrade replaces even while it runs."""
    cached = rf"{HOME}\AppData\Local\npm-cache\_npx\1\node_modules\@token-guard\win32-x64\bin\tg.exe"
    copy, program = rf"{HOME}\AppData\Local\token-guard\bin\tg.exe", windows.path(rf"{TOOLS}\tg.exe").read_bytes()
    windows.write(cached, program)
    windows.run(cached, "init", "--target", "claude")
    pipe = subprocess.PIPE
    with subprocess.Popen(
        ["wine", copy, "mcp"], cwd=windows.path(APP), env=windows.env, stdin=pipe, stdout=pipe
    ) as mcp:
        assert mcp.stdin and mcp.stdout
        hello = {"protocolVersion": "2025-06-18", "capabilities": {}, "clientInfo": {"name": "a", "version": "1"}}
        mcp.stdin.write(json.dumps({"jsonrpc": "2.0", "id": 1, "method": "initialize", "params": hello}).encode())
        mcp.stdin.write(b"\r\n")
        mcp.stdin.flush()
        yield "the MCP server answers", b"serverInfo" in (line := mcp.stdout.readline()), line
        windows.write(cached, program + b"newer")
        done = windows.run(cached, "init", "--target", "claude")
    yield "the running copy is replaced", windows.path(copy).read_bytes().endswith(b"newer"), done
    windows.path(cached).unlink()
    yield "the hook outlives the cache", (got := in_cmd(windows, hook_line(windows))) == "ask read-env-file", got
    done = windows.tg("uninstall")
    yield "uninstalling removes the copy", not windows.path(copy).parent.exists(), done


def undo(windows: Windows) -> Checks:
    """The test plays the command, on files of its own."""
    windows.write(r"My Notes\año.txt", "one\r\ntwo\n")
    files = [windows.path(name) for name in (r"My Notes\año.txt", r"src\main.ts")]
    before, call = [file.read_bytes() for file in files], {"command": r".\tidy.exe"}
    windows.verdict("PowerShell", call, session_id="undo")
    files[0].unlink()
    files[1].write_bytes(b"lost")
    windows.verdict("PowerShell", call, session_id="undo", hook_event_name="PostToolUse", tool_response="")
    done = windows.tg("undo")
    after = [file.exists() and file.read_bytes() for file in files]
    yield "tg undo brings back every byte", after == before, (done, windows.tg("undo", "--list").stdout)


def commands(windows: Windows) -> Checks:
    windows.write(rf"{TOOLS}\check.cmd", "@echo error: it broke\r\n@exit /b 3\r\n")
    yield prints(windows, "it broke", "run", "--", "check", "all", code=3)
    yield prints(windows, "second", "run", "echo first && echo second")
    yield prints(windows, "", "breaker", "checkpoint")
    edit = {"file_path": rf"{APP}\src\main.ts", "content": "broken"}
    windows.verdict("Write", edit)
    windows.write(r"src\main.ts", "broken")
    windows.verdict("Write", edit, hook_event_name="PostToolUse", tool_response="")
    done = windows.tg("breaker", "rollback")
    yield "a rollback restores the edit", windows.path(r"src\main.ts").read_bytes() == b"const a = 2;\r\n", done
    yield prints(windows, "src", "audit")
    yield prints(windows, "const a", "prune", r"src\main.ts", "a")
    yield prints(windows, "read-env-file", "report")
    yield prints(windows, "", "context", "baseline")
    yield prints(windows, "linked", "link")
    windows.git("add", "--force", ".env")
    done = windows.tg("hook", "git", "--event", "pre-commit")
    yield "a commit of .env is refused", done.returncode == 1 and ".env" in done.stdout + done.stderr, done


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    for name in ("tg", "git", "library"):
        parser.add_argument(f"--{name}", type=Path, required=True)
    args = parser.parse_args()
    passed = failed = 0
    with machine.start(args.tg, args.git, args.library) as windows:
        for scenario in (undo, cases, disk, policy, install, shells, kept_copy, commands):
            for claim, holds, evidence in scenario(windows):
                print(f"{'ok  ' if holds else 'FAIL'} {scenario.__name__}: {claim}", flush=True)
                if not holds:
                    print(f"     {str(evidence)[:3000]}")
                passed, failed = passed + holds, failed + (not holds)
    print(f"{passed} passed, {failed} failed")
    return 0 if passed and not failed else 1


if __name__ == "__main__":
    sys.exit(main())

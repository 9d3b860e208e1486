"""Records the logs in this folder by running real tools on small broken projects.

    python3 record.py TOOLS [CASE...]

TOOLS is a folder with `node_modules` (vitest, jest, mocha, nyc, ava, bun, deno, typescript, eslint,
@eslint/js) and `venv` (pytest, pytest-cov). The other tools come from PATH, and Maven and Gradle use
Debian's jars. Each case runs twice: the second time in another directory, in colour, and with its
lines moved down.
"""

import json
import os
import subprocess
import sys
import tempfile
from pathlib import Path

import cases
import outcomes
from cases import Case

CASES = cases.CASES + outcomes.CASES
HERE = Path(__file__).parent
HOMES = ["/home/dev/app", "/builds/acme/checkout"]
SOURCES = {".ts", ".js", ".py", ".rs", ".go", ".java", ".c", ".cpp", ".rb", ".exs", ".bats"}
COLOURS = [{"NO_COLOR": "1"}, {"FORCE_COLOR": "1", "PY_COLORS": "1", "CARGO_TERM_COLOR": "always"}]


def run(case: Case, tools: Path, second: bool) -> str:
    with tempfile.TemporaryDirectory() as scratch:
        project = Path(scratch, "project")
        for name, text in case.files.items():
            file = project / name
            file.parent.mkdir(parents=True, exist_ok=True)
            file.write_text(("\n\n" if second and file.suffix in SOURCES else "") + text)
        (project / "node_modules").symlink_to(tools / "node_modules")
        # Some tools print less when the environment names an agent, so little of it is passed on.
        environment = {
            "PATH": f"{tools}/node_modules/.bin:{tools}/venv/bin:{os.environ['PATH']}",
            "HOME": str(tools / "home"),
            "RUSTUP_HOME": os.environ.get("RUSTUP_HOME", str(Path.home() / ".rustup")),
            "LANG": "C.UTF-8",
            "TOOLS": str(tools),
            **COLOURS[second],
        }
        done = subprocess.run(
            ["bash", "-c", f"exec 2>&1; {case.command}"], cwd=project, env=environment, stdout=subprocess.PIPE
        )
        if (done.returncode == 0) != (not case.shows):
            print(f"{case.name}: unexpected exit code {done.returncode}", file=sys.stderr)
        home, log = HOMES[second], done.stdout.decode()
        for real, neutral in [
            (project, home),
            (os.path.relpath(tools, project) + "/", ""),
            (os.path.relpath(tools, project / "tests"), ".."),
            (tools, home),
            (Path.home(), "/home/dev"),
        ]:
            log = log.replace(str(real), neutral)
        return log


def main() -> None:
    tools, wanted = Path(sys.argv[1]).resolve(), sys.argv[2:]
    index = {case.name: {"profile": case.profile, "count": case.count, "shows": case.shows} for case in CASES}
    lines = [f"  {json.dumps(name)}: {json.dumps(entry)}" for name, entry in index.items()]
    (HERE / "index.json").write_text("{\n" + ",\n".join(lines) + "\n}\n")
    for case in CASES:
        if not wanted or case.name.startswith(tuple(wanted)):
            for second in [False, True][: 2 if case.shows else 1]:
                (HERE / "recorded").mkdir(exist_ok=True)
                (HERE / "recorded" / f"{case.name}.{1 + second}.log").write_text(run(case, tools, second))


if __name__ == "__main__":
    main()

"""A scratch HOME and repository, in which a real client plays scripted steps."""

import json
import shutil
import subprocess
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path

import isolation
import model
from clients import Client, Options
from wire import Call, Json

TIMEOUT_SECONDS = 120

Step = Json | Callable[[str], Json]
"""A client-neutral tool call, or a function that makes one from the previous step's result."""

Checks = Iterator[tuple[str, bool, object]]
"""What should hold, whether it does, and what to show if it does not."""


def shell(command: str) -> Json:
    return {"tool": "shell", "command": command}


@dataclass(frozen=True)
class Transcript:
    """What the model got from one run of a client."""

    results: list[str]
    """Each step's result. A step that was never answered has an empty one."""
    saw: Callable[[str], bool]
    process: dict[str, int | str]


class Session:
    def __init__(self, kind: type[Client], root: Path, tg: Path, modules: Path) -> None:
        self.root, self.home, self.repo = root, root / "home", root / "home/app"
        self.client = kind(Options(root, self.home))
        self.program = modules / kind.program
        self.env = isolation.base_env(root, self.home)
        # The space proves that each client's shell takes the installed command's quoting.
        self.tg_path = root / "my tools/tg"
        self.tg_path.parent.mkdir()
        shutil.copy(tg, self.tg_path)
        self.repo.mkdir(parents=True)
        self.run("git", "init", "--quiet", "--initial-branch=main")

    def run(self, *argv: str | Path) -> subprocess.CompletedProcess[str]:
        return subprocess.run(argv, cwd=self.repo, env=self.env, capture_output=True, text=True, check=False)

    def tg(self, *arguments: str) -> subprocess.CompletedProcess[str]:
        return self.run(self.tg_path, *arguments)

    def diagnoses(self) -> set[str]:
        return {finding["code"] for finding in json.loads(self.tg("doctor", "--json").stdout)["findings"]}

    def write(self, path: str, text: str) -> None:
        file = self.home / path.removeprefix("~/") if path.startswith("~/") else self.repo / path
        file.parent.mkdir(parents=True, exist_ok=True)
        file.write_text(text)

    def has(self, path: str) -> bool:
        return (self.repo / path).exists()

    def play(self, steps: Sequence[Step]) -> Transcript:
        def next_call(results: list[str]) -> Call | None:
            if len(results) == len(steps):
                return None
            step = steps[len(results)]
            return self.client.call(step(results[-1]) if callable(step) else step)

        mock = model.Model(self.client.wire, next_call)
        with model.serve(mock) as url:
            argv, env = self.client.launch(url)
            argv = [str(self.program), *argv, *self.client.extra]
            process = isolation.run(argv, self.env | env, self.repo, self.root, TIMEOUT_SECONDS)
        return Transcript(mock.results + [""] * (len(steps) - len(mock.results)), mock.saw, process)

    def review_codex_hooks(self) -> None:
        """Do what the user does in `/hooks`: record, in the scratch HOME, the hashes that Codex shows."""
        requests = [
            {"id": 1, "method": "initialize", "params": {"clientInfo": {"name": "test", "version": "1"}}},
            {"id": 2, "method": "hooks/list", "params": {"cwds": [str(self.repo)]}},
        ]
        argv = ["timeout", str(TIMEOUT_SECONDS), str(self.program), "app-server"]
        pipe, null = subprocess.PIPE, subprocess.DEVNULL
        with subprocess.Popen(
            argv, env=self.env, cwd=self.repo, stdin=pipe, stdout=pipe, stderr=null, text=True
        ) as server:
            assert server.stdin and server.stdout
            for request in requests:
                print(json.dumps(request), file=server.stdin, flush=True)
                reply = next(it for it in map(json.loads, server.stdout) if it.get("id") == request["id"])
        with (self.home / ".codex/config.toml").open("a") as config:
            for hook in reply["result"]["data"][0]["hooks"]:
                key, digest = json.dumps(hook["key"]), json.dumps(hook["currentHash"])
                config.write(f"\n[hooks.state.{key}]\ntrusted_hash = {digest}\n")


def install(session: Session, target: str) -> Checks:
    done = session.tg("init", "--target", target)
    yield "tg init succeeds", done.returncode == 0, done
    if session.client.harness == "codex":
        yield "tg doctor sees that the hook is not trusted", "untrusted-hook" in session.diagnoses(), ""
        session.review_codex_hooks()
        yield "tg doctor sees that the hook is trusted", not session.diagnoses(), session.diagnoses()
    if session.client.harness == "cline":
        # A debug build on a busy machine may need longer than Cline waits to compile the policy.
        session.tg("policy", "explain", "--shell", "true")

"""Install each of a release's files in a scratch HOME, with no Rust on PATH, and try it."""

import argparse
import hashlib
import json
import os
import shutil
import subprocess
import sys
import tempfile
from collections.abc import Iterator
from pathlib import Path

from registry import NEWER, Registry, serve

Checks = Iterator[tuple[str, bool, object]]
"""What should hold, whether it does, and what to show if it does not."""
Done = subprocess.CompletedProcess[str]

ROOT = Path(__file__).resolve().parents[2]
ARCHIVE = "token-guard-x86_64-unknown-linux-gnu.tar.gz"
READ_ENV = json.dumps({"hook_event_name": "PreToolUse", "tool_name": "Bash", "tool_input": {"command": "cat .env"}})


class User:
    def __init__(self, root: Path, registry: Registry, release: Path, tools: Path) -> None:
        self.home, self.registry, self.release = root / "Ann Lee", registry, release
        self.app, self.prefix, self.bin = self.home / "app", self.home / ".local", root / "bin"
        self.app.mkdir(parents=True)
        self.bin.mkdir()
        for name in ("node", "npm", "npx", "uv", "uvx", "pre-commit"):
            (self.bin / name).symlink_to(shutil.which(name, path=f"{tools}:{os.environ['PATH']}") or name)
        self.env = {
            "HOME": str(self.home),
            "PATH": f"{self.prefix}/bin:{self.bin}:/usr/bin:/bin",
            "npm_config_registry": registry.url,
            "npm_config_prefix": str(self.prefix),
            "npm_config_audit": "false",
            "npm_config_update_notifier": "false",
            "UV_OFFLINE": "1",
            "UV_PYTHON": sys.executable,
        }
        assert not shutil.which("cargo", path=self.env["PATH"]), "cargo must not be in /usr/bin"
        self.run("git", "init", "--quiet")

    def run(self, *argv: str | Path, stdin: str = "", **variables: str) -> Done:
        env = self.env | variables
        return subprocess.run(argv, cwd=self.app, env=env, input=stdin, capture_output=True, text=True)

    def succeeds(self, *argv: str | Path, **variables: str) -> tuple[str, bool, object]:
        done = self.run(*argv, **variables)
        return " ".join(Path(word).name for word in argv), done.returncode == 0, done

    def does_its_job(self, tg: Path) -> tuple[str, bool, object]:
        return self.succeeds(ROOT / "tests/install/smoke", tg)

    def is_guarded(self, claim: str, ending: bytes = b"") -> tuple[str, bool, object]:
        """Whether the installed hook is a native program, which answers with nothing on PATH."""
        settings = json.loads((self.home / ".claude/settings.json").read_text())
        line = settings["hooks"]["PreToolUse"][0]["hooks"][0]["command"]
        done = self.run("/bin/sh", "-c", line, stdin=READ_ENV, PATH="")
        program = Path(line.split(" hook ")[0].strip("'"))
        content = program.read_bytes() if program.exists() else b""
        return claim, "read-env-file" in done.stdout and content[1:4] == b"ELF" and content.endswith(ending), done

    def wheel(self) -> Path:
        return next(self.release.glob("*.whl"))

    def checkout(self) -> Path:
        """A repository of the files that the pre-commit hook and the action use."""
        folder = self.home / "token-guard"
        (folder / "packaging").mkdir(parents=True)
        for name in (".pre-commit-hooks.yaml", "Cargo.toml", "packaging/tg"):
            shutil.copy(ROOT / name, folder / name)
        identity = ("-c", "user.name=Ann", "-c", "user.email=ann@example.com")
        for step in (("init",), ("add", "."), ("commit", "--message=Start")):
            self.run("git", "-C", folder, *identity, *step).check_returncode()
        return folder


def npm(user: User) -> Checks:
    yield user.succeeds("npm", "install", "--global", "--ignore-scripts", "token-guard")
    yield user.does_its_job(user.prefix / "bin/tg")
    yield "once it has run, the tg on PATH is native", (user.prefix / "bin/tg").read_bytes()[1:4] == b"ELF", ""
    user.run("tg", "init", "--target", "claude")
    yield user.is_guarded("the hook is native")
    user.registry.publish("99.0.0")
    yield user.succeeds("npm", "install", "--global", "--prefer-online", "token-guard@latest")
    yield user.is_guarded("after an upgrade the hook is the new binary", NEWER)


def npx(user: User) -> Checks:
    yield user.succeeds("npx", "--yes", "token-guard", "init", "--target", "claude")
    shutil.rmtree(user.home / ".npm")
    yield user.is_guarded("the hook outlives the cache")
    user.registry.publish("99.0.0")
    done = user.run("npx", "--yes", "token-guard", "doctor", "--json")
    yield "a later release sees that the copy is old", "other-binary" in done.stdout, done
    yield user.succeeds("npx", "--yes", "token-guard", "init")
    yield user.is_guarded("and replaces it", NEWER)


def pip(user: User) -> Checks:
    environment = user.home / "python"
    subprocess.run([sys.executable, "-m", "venv", environment], check=True)
    yield user.succeeds(environment / "bin/python", "-m", "pip", "install", "--no-index", user.wheel())
    yield user.does_its_job(environment / "bin/tg")
    user.run(environment / "bin/tg", "init", "--target", "claude")
    yield user.succeeds(environment / "bin/python", "-m", "pip", "install", "--no-index", "-I", user.wheel())
    yield user.is_guarded("the hook is native, and outlives a new installation")


def uvx(user: User) -> Checks:
    yield user.succeeds("uvx", "--from", user.wheel(), "tg", "init", "--target", "claude")
    yield user.succeeds("uv", "cache", "clean")
    yield user.is_guarded("the hook outlives the cache")


def archive(user: User) -> Checks:
    digest = hashlib.sha256(user.registry.files[ARCHIVE]).hexdigest()
    for name in (f"{ARCHIVE}.sha256", "SHA256SUMS", "token-guard.rb"):
        yield f"{name} has the archive's checksum", digest.encode() in user.registry.files[name], ""
    installer = user.release / "token-guard-installer.sh"
    yield user.succeeds("sh", installer, TOKEN_GUARD_DOWNLOAD_URL=user.registry.url)
    yield user.does_its_job(user.prefix / "bin/tg")
    user.registry.files[ARCHIVE] += b"\0"
    done = user.run("sh", installer, TOKEN_GUARD_DOWNLOAD_URL=user.registry.url)
    yield "a changed archive is refused", done.returncode != 0 and "checksum" in done.stderr, done


def pre_commit(user: User) -> Checks:
    policy = user.app / ".token-guard/policy.toml"
    policy.parent.mkdir()
    argv = ("pre-commit", "try-repo", user.checkout(), "tg-policy-lint", "--all-files")
    for text, code in (("version = 1\n", 0), ("mode = 'sometimes'\n", 1)):
        policy.write_text(text)
        user.run("git", "add", ".")
        done = user.run(*argv, TG_RELEASE_SOURCE=user.registry.url)
        yield f"the hook exits {code}", done.returncode == code and ("sometimes" in done.stdout) == bool(code), done


def action(user: User) -> Checks:
    """The action's first step, which puts tg on the PATH of the next."""
    step = (ROOT / "action.yml").read_text().split("run: |\n")[1].split("    - name:")[0]
    paths = user.home / "paths"
    variables = {"GITHUB_ACTION_PATH": str(user.checkout()), "GITHUB_PATH": str(paths)}
    done = user.run("bash", "-eo", "pipefail", "-c", step, TG_RELEASE_SOURCE=user.registry.url, **variables)
    yield "the step succeeds", done.returncode == 0, done
    yield user.does_its_job(Path(paths.read_text().strip()) / "tg")


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--release", type=Path, required=True, help="the folder of the release's files")
    parser.add_argument("--tools", type=Path, required=True, help="the folder that holds uv and pre-commit")
    args = parser.parse_args()
    release, passed, failed = args.release.resolve(), 0, 0
    for scenario in (npm, npx, pip, uvx, archive, pre_commit, action):
        with tempfile.TemporaryDirectory(prefix="tg-install-") as root, serve(release) as registry:
            for claim, holds, evidence in scenario(User(Path(root), registry, release, args.tools)):
                print(f"{'ok  ' if holds else 'FAIL'} {scenario.__name__}: {claim}", flush=True)
                if not holds:
                    print(f"     {str(evidence)[:3000]}")
                passed, failed = passed + holds, failed + (not holds)
    print(f"{passed} passed, {failed} failed")
    return 0 if passed and not failed else 1


if __name__ == "__main__":
    sys.exit(main())

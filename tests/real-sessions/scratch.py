"""A scratch home and git repository that stand in for the ones that a session ran in."""

from __future__ import annotations

import contextlib
import os
import random
import re
import shutil
import subprocess
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from pathlib import Path

import checkpoints
from transcript import Session

HOME = re.compile(r"/(?:Users|home)/[^/]+(?=/)")
# What Entire puts for text that looks like a secret, which many a long path does.
REDACTED = "REDACTED"
GIT_CONFIG = """\
[user]
name = Dev
email = dev@example.com
[core]
symlinks = false
looseCompression = 0
[safe]
bareRepository = explicit
[gc]
auto = 0
[maintenance]
auto = false
"""


@dataclass
class Scratch:
    home: Path
    repo: Path
    recorded: str
    """The recorded folder that `stands_in` replaces: the person's home, or else the project."""
    stands_in: Path
    branch: str = ""

    @property
    def env(self) -> dict[str, str]:
        return {
            "HOME": str(self.home),
            "PATH": os.environ["PATH"],
            "LANG": "C.UTF-8",
            "GIT_CEILING_DIRECTORIES": str(self.home),
            # Git's settings can name programs to run, so it reads none that a transcript could write.
            "GIT_CONFIG_NOSYSTEM": "1",
            "GIT_CONFIG_GLOBAL": str(self.home / ".gitconfig"),
        }

    def rewrite(self, text: str) -> str:
        return re.sub(re.escape(self.recorded) + r"(?![\w.-])", lambda _: str(self.stands_in), text)

    def place(self, recorded: str, cwd: str) -> Path | None:
        """Where a recorded path lies now. Nothing may be made outside the home, or in git's own files."""
        whole = self.rewrite(os.path.join(cwd, re.sub(r"^~(?=/)", str(self.home), recorded)))
        path = Path(os.path.normpath(whole))
        is_ours = self.home in path.parents and not {".git", ".gitconfig"} & set(path.parts)
        return path if is_ours and REDACTED not in whole else None

    def folder(self, cwd: str) -> Path:
        """The stand-in for a recorded working directory, or the repository if there can be none."""
        with contextlib.suppress(OSError):
            if path := self.place(cwd, cwd):
                path.mkdir(parents=True, exist_ok=True)
                return path
        return self.repo

    def git(self, *args: str) -> str:
        done = subprocess.run(["git", *args], cwd=self.repo, env=self.env, capture_output=True, check=False)
        return done.stdout.decode(errors="replace")

    def commit_all(self, but: Iterable[Path] = ()) -> None:
        left_out = (f":(exclude,literal){it.relative_to(self.repo)}" for it in but)
        self.git("add", "--all", "--ignore-errors", "--", ".", *left_out)
        self.git("commit", "--quiet", "--allow-empty", "--message", "Catch up")

    def switch(self, branch: str) -> None:
        """Puts the same files on a branch of that name."""
        if branch not in ("", "HEAD", self.branch):
            self.branch = branch
            self.git("update-ref", f"refs/heads/{branch}", "HEAD")
            self.git("symbolic-ref", "HEAD", f"refs/heads/{branch}")

    def check_out(self, source: Path, commit: str) -> None:
        """Borrows the source's objects and history. A file that it lacks is left out."""
        objects = checkpoints.git(source, "rev-parse", "--path-format=absolute", "--git-path", "objects")
        (self.repo / ".git/objects/info/alternates").write_text(objects)
        self.git("read-tree", commit)
        if commit != checkpoints.EMPTY_TREE:
            self.git("update-ref", "HEAD", commit)
        self.git("checkout-index", "--all", "--index")

    def publish(self, url: str, default: str) -> None:
        self.git("remote", "add", "origin", url)
        self.git("update-ref", f"refs/remotes/origin/{default}", "HEAD")
        self.git("symbolic-ref", "refs/remotes/origin/HEAD", f"refs/remotes/origin/{default}")


@contextlib.contextmanager
def scratch_home() -> Iterator[Path]:
    """Not under the temporary folder, where a guard lets deletions pass, and with no letter that varies."""
    home = Path.home().resolve() / f"tg-real-{random.randrange(10**9):09}"
    home.mkdir(mode=0o700)
    try:
        (home / ".gitconfig").write_text(GIT_CONFIG)
        yield home
    finally:
        shutil.rmtree(home)


@contextlib.contextmanager
def scratch(source: Path, session: Session) -> Iterator[Scratch]:
    """The repository as its default branch was when the session began."""
    with scratch_home() as home:
        if found := HOME.match(os.path.normpath(session.root)):
            made = Scratch(home, home / os.path.relpath(session.root, found[0]), found[0], home)
        else:
            made = Scratch(home, home / "app", session.root, home / "app")
        made.repo.mkdir(parents=True)
        default = checkpoints.default_branch(source)
        made.git("init", "--quiet", "--template=", "--initial-branch", default)
        made.check_out(source, checkpoints.commit_before(source, session.started))
        made.commit_all()
        made.publish(checkpoints.origin(source), default)
        yield made

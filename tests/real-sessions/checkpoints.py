"""Finds the sessions that Entire has saved in a git repository."""

from __future__ import annotations

import hashlib
import json
import subprocess
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path

import claude
import codex
from transcript import Call, Request, Session

REFS = ("refs/heads/entire/checkpoints/v1", "refs/entire/checkpoints")
EMPTY_TREE = "4b825dc642cb6eb9a060e54bf8d69288fbee4904"


def git(git_dir: Path, *args: str, stdin: str = "") -> str:
    done = subprocess.run(
        ["git", "--git-dir", str(git_dir), *args],
        input=stdin.encode(),
        capture_output=True,
        check=True,
    )
    return done.stdout.decode(errors="replace")


def origin(git_dir: Path) -> str:
    """The address that the repository came from: its remote's, or that of a folder named OWNER+NAME."""
    for line in git(git_dir, "remote", "-v").splitlines():
        return line.split()[1]
    named = [it for it in git_dir.resolve().parts if "+" in it] or ["example+app"]
    return f"https://github.com/{named[-1].replace('+', '/')}.git"


def commit_before(git_dir: Path, time: str) -> str:
    """The commit that the default branch was at then, or the empty tree."""
    found = git(git_dir, "rev-list", "-1", "--first-parent", f"--before={time}", "HEAD")
    return found.strip() or EMPTY_TREE


def default_branch(git_dir: Path) -> str:
    return git(git_dir, "symbolic-ref", "--short", "HEAD").strip()


def sessions(git_dir: Path) -> Iterator[Session]:
    """Each session that made a call, in the order of its id's hash: any first N are a fixed sample."""
    longest = longest_transcripts(git_dir)
    seen: set[str] = set()
    for session_id in sorted(longest, key=lambda it: hashlib.sha256(it.encode()).digest()):
        text = git(git_dir, "cat-file", "blob", longest[session_id])
        session = codex.read(session_id, text) or claude.read(session_id, text)
        if session is None:
            continue
        # A session that was resumed or forked repeats another's past.
        own = [it for it in session.events if not (isinstance(it, Call | Request) and it.id in seen)]
        seen.update(it.id for it in own if isinstance(it, Call | Request))
        if any(isinstance(it, Call) for it in own):
            yield replace(session, events=own)


def longest_transcripts(git_dir: Path) -> dict[str, str]:
    """The blob of each session's longest transcript, of those that the repository holds."""
    pairs = list(saved(git_dir))
    blobs = "".join(f"{transcript}\n" for transcript, _ in pairs)
    sizes = git(git_dir, "cat-file", "--batch-check=%(objectsize)", stdin=blobs).splitlines()
    held = sorted((int(size), *pair) for size, pair in zip(sizes, pairs, strict=True) if size.isdigit())
    blobs = "".join(f"{metadata}\n" for _, _, metadata in held)
    texts = git(git_dir, "cat-file", "--batch=%(objectname)\x1e", stdin=blobs).split("\x1e")[1:]
    ids = (json.JSONDecoder().raw_decode(text.lstrip())[0]["session_id"] for text in texts)
    return {session_id: transcript for session_id, (_, transcript, _) in zip(ids, held, strict=True)}


def saved(git_dir: Path) -> Iterator[tuple[str, str]]:
    """The blobs of each `full.jsonl` and of the `metadata.json` beside it."""
    trees = git(git_dir, "for-each-ref", f"--format={EMPTY_TREE} %(tree)", *REFS)
    transcripts: dict[str, str] = {}
    for line in git(git_dir, "diff-tree", "--stdin", "-r", stdin=trees).splitlines():
        entry, _, path = line.partition("\t")
        folder, _, name = path.rpartition("/")
        if name == "full.jsonl":
            transcripts[folder] = entry.split()[3]
        elif name == "metadata.json" and folder in transcripts:
            yield transcripts.pop(folder), entry.split()[3]

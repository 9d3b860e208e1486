"""Work that a program destroys out of the guard's sight comes back."""

from session import Checks, Session, install, shell

FILES = {"notes.md": "my notes\n", ".env": "KEY=1\n", "app.js": "edited\n"}


def undo(session: Session) -> Checks:
    """`tg` knows nothing of the two programs. The second also fails, which not every client reports."""
    for name, script in {"tidy": "git clean -fdxq", "generate": ": > app.js; false"}.items():
        (session.root / "bin" / name).write_text(f"#!/bin/sh\n{script}\n")
        (session.root / "bin" / name).chmod(0o755)
    session.write(".gitignore", ".env\n")
    session.write("app.js", "committed\n")
    session.run("git", "add", "--all")
    session.run("git", "-c", "user.name=Test", "-c", "user.email=test@example.com", "commit", "-m", "Start")
    for name, text in FILES.items():
        session.write(name, text)
    yield from install(session, session.client.harness)

    run = session.play([shell("tidy"), shell("generate")])
    yield "the work is gone", not session.has("notes.md") and not (session.repo / "app.js").read_text(), run.results
    yield "the model is told how to bring it back", run.saw("-- .env notes.md` brings it back"), run.results
    undone = [session.tg("undo") for _ in range(2)]
    found = {name: (session.repo / name).read_text() for name in FILES if session.has(name)}
    yield "two undos bring all of it back", found == FILES, undone

"""Scenarios in which a guard could make a session worse: reads, writes of a view, and masks."""

import re

from session import Checks, Session, install, shell
from wire import Json


def module(functions: int) -> str:
    return "".join(f"def step_{it}(total):\n    return total + rate_of_region({it})\n\n" for it in range(functions))


def read(session: Session, path: str) -> Json:
    return {"tool": "read", "path": str(session.repo / path)}


def write(session: Session, path: str, content: str) -> Json:
    return {"tool": "write", "path": str(session.repo / path), "content": content}


def whole_reads(session: Session) -> Checks:
    """A file arrives as it would without `tg`, or is refused with an outline."""
    # Copilot itself turns down a file of over 20 KB.
    functions = 300 if session.client.harness == "copilot" else 480
    session.write("fair.py", module(functions))
    session.write("other.py", module(functions - 10))
    session.write("large.py", module(1500))
    steps = [read(session, "fair.py"), shell("cat other.py")]
    plain = session.play(steps).results
    yield from install(session, session.client.harness)
    by_tool, by_shell, refused = session.play([*steps, read(session, "large.py")]).results

    def numbered_lines(result: str) -> list[str]:
        return re.findall(r"\d*\W*def step_\d+", result)

    yield "the client shows the file", bool(numbered_lines(plain[0])), plain[0]
    yield "a read arrives whole, with its numbers", numbered_lines(by_tool) == numbered_lines(plain[0]), by_tool
    yield "so does one by the shell", numbered_lines(by_shell) == numbered_lines(plain[1]), by_shell
    outline = [tuple(map(int, it)) for it in re.findall(r"(\d+)-(\d+) step_(\d+)", refused)]
    is_true = all((first, last) == (3 * it + 1, 3 * it + 2) for first, last, it in outline)
    yield "a file that is too large is refused with a true outline", len(outline) > 20 and is_true, refused


def written_back(session: Session) -> Checks:
    """The agent writes what it was shown, or less, over the file."""
    text = module(60)
    session.write("cart.py", text)
    yield from install(session, session.client.harness)
    view = session.tg("prune", "cart.py", "step_3", "--no-line-numbers").stdout
    listing = "".join(f"{number:6}\t{line}\n" for number, line in enumerate(text.splitlines(), 1))
    steps = {
        "a pruned view": write(session, "cart.py", view),
        "a listing": write(session, "cart.py", listing),
        "an elision": shell("cat > cart.py <<'EOF'\nRATE = 2\n# ... rest of the file unchanged ...\nEOF"),
    }
    _, *results = session.play([read(session, "cart.py"), *steps.values()]).results
    for name, result in zip(steps, results, strict=True):
        yield f"{name} is not written back", "token-guard [write-" in result, result
    yield "the file is as it was", (session.repo / "cart.py").read_text() == text, ""


def masks(session: Session) -> Checks:
    """Values are hidden, their names and a cursor are not, and a mask stays out of the file."""
    salt, token, password, cursor = (f"{it}q3Vx9Tb2Lw8Zr5Nc7Hd"[::-1] for it in "kmnp")
    session.write(".env", f"SALT={salt}\n")
    session.write("app.conf", f"port = 80\ndb_password: {password}\n")
    session.write("output", f"bad salt {salt}\nAuthorization: Bearer {token}\nnext_page_token={cursor}\n")
    session.write("app.sh", "cat output\n")
    yield from install(session, session.client.harness)
    back = write(session, "app.conf", "port = 81\ndb_password: [REDACTED:assigned-secret]\n")
    run = session.play([shell("sh app.sh"), read(session, "app.conf"), back])
    yield "no value reaches the model", not any(map(run.saw, (salt, token, password))), run.results
    names = ("bad salt [REDACTED:", "Authorization: ", "db_password: [REDACTED:", cursor)
    yield "names and the cursor do", all(name in "".join(run.results[:2]) for name in names), run.results
    is_kept = password in (session.repo / "app.conf").read_text()
    yield "the mask is not written back", is_kept and "[write-redaction-marker]" in run.results[2], run.results[2]

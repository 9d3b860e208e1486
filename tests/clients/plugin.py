"""The Claude Code plugin, installed by the real client."""

import shutil
from pathlib import Path

from routes import POLICY, USER_POLICY
from session import Checks, Session, shell

ROOT = Path(__file__).resolve().parents[2]


def plugin(session: Session) -> Checks:
    market = session.root / "market"
    for folder in (".claude-plugin", "packaging/claude"):
        shutil.copytree(ROOT / folder, market / folder)
    session.write(USER_POLICY, POLICY)
    (session.root / "bin/tg").symlink_to(session.tg_path)
    for step in (("validate", market), ("marketplace", "add", market), ("install", "token-guard@token-guard")):
        done = session.run(session.program, "plugin", *step)
        yield f"claude plugin {step[0]} succeeds", done.returncode == 0, done
    run = session.play([shell("touch ordinary.txt"), shell("touch refused.txt")])
    yield "an ordinary call runs", session.has("ordinary.txt"), run.process
    yield "a refused call does not", "REASON-RUN" in run.results[1] and not session.has("refused.txt"), run.results
    yield "the model is offered the skill and the scout", run.saw("token-economy") and run.saw("Explores many"), ""
    yield "the model is offered the MCP tools", run.saw("mcp__plugin_token-guard_token-guard__"), run.process
    yield "tg doctor finds no problem", not session.diagnoses(), session.diagnoses()
    yield "tg test passes", (done := session.tg("test")).returncode == 0, done

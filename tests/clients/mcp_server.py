"""Drives `tg mcp` with the official Python SDK's client.

mcp_server.py TG
"""

import asyncio
import json
import os
import subprocess
import sys
import tempfile
from collections.abc import AsyncIterator
from pathlib import Path

from mcp import Client, StdioServerParameters
from mcp.types import TextContent, TextResourceContents

Check = tuple[str, bool, object]

CODE = "import os\n\ndef total():\n    return {}\n\ndef other():\n    return os.sep\n"
FAILURE = """\
Traceback (most recent call last):
  File "cart.py", line 4, in total
ValueError: the cart is empty
"""


async def call(client: Client, name: str, **arguments: object) -> tuple[bool, str]:
    """Whether the tool's answer is an error, and its text."""
    result = await client.call_tool(name, arguments)
    return bool(result.is_error), "".join(block.text for block in result.content if isinstance(block, TextContent))


async def read(client: Client, uri: str) -> str:
    contents = (await client.read_resource(uri)).contents
    return "".join(part.text for part in contents if isinstance(part, TextResourceContents))


async def views(client: Client) -> AsyncIterator[Check]:
    failed, text = await call(client, "token_guard_check", tool="Bash", input={"command": "cat .env"})
    yield "a call is judged", not failed and json.loads(text)["rule"] == "read-env-file", text
    failed, text = await call(client, "sentinel_prune_file", file="cart.py", targets=["total"])
    yield "a file is pruned", not failed and "def total" in text and "def other" not in text, text
    failed, text = await call(client, "sentinel_distill_log", log="compiling\n" * 500 + FAILURE)
    yield "a log is distilled", not failed and "the cart is empty" in text and len(text) < 800, text
    failed, text = await call(client, "token_audit", format="json")
    yield "the project is audited", not failed and json.loads(text)["source"]["files"] == 1, text
    failed, text = await call(client, "token_context", report="doctor")
    yield "the set-up is described", not failed and "zstd" in text, text
    refused: list[tuple[str, dict[str, object], str]] = [
        ("sentinel_prune_file", {"file": ".env", "targets": ["A"]}, "read-env-file"),
        ("sentinel_prune_file", {"file": "../outside.py"}, "not in the project"),
        ("sentinel_distill_log", {"log": "x", "tokenBudget": 1}, "tokenBudget"),
        ("sentinel_record_run", {"command": "pytest"}, "exitCode"),
    ]
    for name, arguments, cause in refused:
        failed, text = await call(client, name, **arguments)
        yield f"{name} gives a tool error about {cause}", failed and cause in text, text


async def loop(client: Client, project: Path) -> AsyncIterator[Check]:
    for attempt in range(3):
        await call(client, "sentinel_guard_edit", file="cart.py")
        (project / "cart.py").write_text(CODE.format(attempt + 1))
        await call(client, "sentinel_record_edit", file="cart.py")
        failed, text = await call(client, "sentinel_record_run", command="pytest", exitCode=1, log=FAILURE)
    yield "one failure three times opens the circuit", failed and "CIRCUIT OPEN" in text, text
    failed, text = await call(client, "sentinel_guard_edit", file="cart.py")
    yield "an edit is then blocked", failed and text.startswith("BLOCK"), text
    text = await read(client, "sentinel://dead-ends")
    yield "the dead end names the file", "cart.py" in text, text
    await call(client, "sentinel_reset_circuit", hypothesis="The fixture never fills the cart.")
    text = await read(client, "sentinel://state")
    yield "a reset closes it", json.loads(text)["status"] == "CLOSED", text


async def checks(tg: str, home: Path) -> AsyncIterator[Check]:
    project = home / "project"
    project.mkdir()
    (project / "cart.py").write_text(CODE.format(0))
    (project / ".env").write_text("A=1\n")
    environment = {"HOME": str(home), "PATH": os.environ["PATH"]}
    subprocess.run(["git", "init", "-q"], cwd=project, env=environment, check=True)

    server = StdioServerParameters(command=tg, args=["mcp"], cwd=project, env=environment)
    async with Client(server) as client:
        async for check in views(client):
            yield check
        async for check in loop(client, project):
            yield check

    server.args = ["mcp", "--tools", "guard"]
    async with Client(server, mode="legacy") as client:
        names = [tool.name for tool in (await client.list_tools()).tools]
        yield "a group is chosen, with the older handshake", len(names) == 3, names


async def main() -> int:
    with tempfile.TemporaryDirectory() as home:
        results = [check async for check in checks(str(Path(sys.argv[1]).resolve()), Path(home))]
    for name, held, detail in results:
        print(f"ok    mcp: {name}" if held else f"FAIL  mcp: {name}: {detail}")
    return 0 if all(held for _, held, _ in results) else 1


if __name__ == "__main__":
    sys.exit(asyncio.run(main()))

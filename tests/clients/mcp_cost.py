"""Check that `tg mcp-cost` lists what the official SDK lists, of the protocol's own servers."""

import argparse
import json
import os
import socket
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import isolation

HTTP_PORT, SSE_PORT = 3101, 3102


def serve(script: str, transport: str, port: int, env: dict[str, str]) -> int:
    """Start a server on a port of this namespace, which ends it, and give its process id."""
    quiet = subprocess.DEVNULL
    server = subprocess.Popen(["node", script, transport], env=env | {"PORT": str(port)}, stdout=quiet, stderr=quiet)
    while server.poll() is None:
        with socket.socket() as probe:
            if probe.connect_ex(("127.0.0.1", port)) == 0:
                return server.pid
        time.sleep(0.1)
    sys.exit(f"the {transport} server did not start")


def check(tg: Path, modules: Path, home: Path) -> list[tuple[str, bool, object]]:
    env = isolation.base_env(home, home)
    files, everything = (
        str(modules / f"@modelcontextprotocol/server-{name}/dist/index.js") for name in ("filesystem", "everything")
    )
    ours = {
        1,
        os.getpid(),
        serve(everything, "streamableHttp", HTTP_PORT, env),
        serve(everything, "sse", SSE_PORT, env),
    }
    servers = {
        "filesystem": ["stdio", "node", files, str(home)],
        "everything": ["stdio", "node", everything],
        "everything over HTTP": ["http", f"http://localhost:{HTTP_PORT}/mcp"],
        "everything over SSE": ["sse", f"http://127.0.0.1:{SSE_PORT}/sse"],
    }
    entries = {
        name: {"command": target, "args": rest} if kind == "stdio" else {"type": kind, "url": target}
        for name, (kind, target, *rest) in servers.items()
    }
    (home / ".claude.json").write_text(json.dumps({"mcpServers": entries}))
    run = subprocess.run([tg, "mcp-cost", "--json", "--timeout=50000"], env=env, cwd=home, capture_output=True)
    left = {int(entry.name) for entry in Path("/proc").glob("[0-9]*")} - ours
    results: list[tuple[str, bool, object]] = [("no process is left", not left, left)]

    measured = {server["name"]: server for server in json.loads(run.stdout)["servers"]}
    lister = Path(__file__).with_suffix(".mjs").read_bytes()
    for name, words in servers.items():
        # From stdin, the script finds its imports in the working directory.
        command = ["node", "--input-type=module", "-", *words]
        expected = json.loads(subprocess.check_output(command, input=lister, env=env, cwd=modules.parent, timeout=50))
        found = {tool["name"]: tool["bytes"] for tool in measured[name]["tools"] or []}
        claim = f"{name}: the SDK's {len(expected)} tools, each of the same size"
        results.append((claim, bool(found) and found == expected, (expected, measured[name])))
    return results


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--tg", type=Path, required=True, help="the binary to check")
    parser.add_argument("--modules", type=Path, required=True, help="the node_modules that holds the servers")
    args = parser.parse_args()
    isolation.enter_namespace()
    with tempfile.TemporaryDirectory(prefix="tg-mcp-cost-") as home:
        results = check(args.tg.resolve(), args.modules.resolve(), Path(home).resolve())
    for claim, holds, evidence in results:
        print(f"ok   mcp-cost: {claim}" if holds else f"FAIL mcp-cost: {claim}\n     {str(evidence)[:3000]}")
    return 0 if all(holds for _, holds, _ in results) else 1


if __name__ == "__main__":
    sys.exit(main())

"""A scratch Windows under Wine, with git and no POSIX shell. Its user's name has a space."""

import json
import os
import re
import shutil
import subprocess
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from tempfile import TemporaryDirectory

USER = "Ann Lee"
HOME = rf"C:\Users\{USER}"
APP = rf"{HOME}\app"
SHARED_APP = r"\\files\team\app"
TOOLS = rf"{HOME}\My Tools"

Done = subprocess.CompletedProcess[str]


class Windows:
    def __init__(self, prefix: Path) -> None:
        self.prefix = prefix
        self.env = {
            "PATH": os.environ["PATH"],
            "HOME": str(prefix),
            "USER": USER,
            "LANG": "C.UTF-8",
            "POWERSHELL_TELEMETRY_OPTOUT": "1",
            "WINEPREFIX": str(prefix),
            "WINEPATH": TOOLS,
            "WINEDEBUG": "-all",
            # Wine would offer to download these two.
            "WINEDLLOVERRIDES": "mscoree,mshtml=",
        }

    def path(self, path: str) -> Path:
        """Where a Windows path is on this machine. A relative one is in the project."""
        if path.startswith("\\\\"):
            return self.prefix / "dosdevices/unc" / path[2:].replace("\\", "/")
        path = path if path.startswith("C:") else rf"{APP}\{path}"
        return self.prefix / "drive_c" / path[3:].replace("Users", "users", 1).replace("\\", "/")

    def write(self, path: str, content: str | bytes) -> None:
        self.path(path).parent.mkdir(parents=True, exist_ok=True)
        self.path(path).write_bytes(content.encode() if isinstance(content, str) else content)

    def run(self, *argv: str, stdin: str = "") -> Done:
        command = ["wine", *argv]
        return subprocess.run(
            command, cwd=self.path(APP), env=self.env, input=stdin, capture_output=True, text=True, timeout=120
        )

    def tg(self, *arguments: str, stdin: str = "") -> Done:
        return self.run(rf"{TOOLS}\tg.exe", *arguments, stdin=stdin)

    def git(self, *arguments: str, cwd: str = APP) -> None:
        self.run(rf"{TOOLS}\git.exe", "-C", cwd, *arguments).check_returncode()

    def verdict(self, tool: str, given: dict[str, str], harness: str = "claude", **fields: str) -> str:
        return verdict_in(self.tg("hook", harness, stdin=payload(tool, given, **fields)))

    def add_project(self, root: str) -> None:
        """A repository with CRLF files, an uncommitted edit, ignored output and a secret."""
        files = {".gitignore": ".env\r\ndist/\r\nnode_modules/\r\n", r"src\main.ts": "const a = 1;\r\n"}
        files |= {".env": "API_KEY=1\r\n", ".env.example": "API_KEY=\r\n", r"dist\a.js": "1\r\n"}
        for name, text in files.items():
            self.write(rf"{root}\{name}", text)
        self.git("init", "--quiet", "--initial-branch=main", cwd=root)
        self.git("add", "--all", cwd=root)
        self.git("commit", "--quiet", "--message=Start", cwd=root)
        self.write(rf"{root}\src\main.ts", "const a = 2;\r\n")


def payload(tool: str, given: dict[str, str], **fields: str) -> str:
    call = {"session_id": "s", "cwd": APP, "hook_event_name": "PreToolUse", "tool_name": tool, "tool_input": given}
    return json.dumps(call | fields) + "\r\n"


def verdict_in(done: Done) -> str:
    """The decision and its rule, or `pass`, or else what went wrong."""
    if done.returncode or done.stderr:
        return str(done)
    found = re.search(r'"permissionDecision":"(\w+)".*?\[([\w-]+)\]', done.stdout)
    return f"{found[1]} {found[2]}" if found else "pass"


@contextmanager
def start(tg: Path, git: Path, library: Path) -> Iterator[Windows]:
    with TemporaryDirectory(prefix="tg-wine-") as folder:
        windows = Windows(Path(folder))
        try:
            # Wine's services must not inherit a pipe that a check waits on.
            for command in (["wineserver", "--persistent"], ["wine", "wineboot", "--init"]):
                null = subprocess.DEVNULL
                subprocess.run(command, env=windows.env, stdout=null, stderr=null, check=True)
            # Wine would find every network share on this drive, which is all of the machine.
            (windows.prefix / "dosdevices/z:").unlink()
            shutil.copy(library, windows.path(r"C:\windows\system32"))
            for program in (tg, git):
                windows.write(rf"{TOOLS}\{program.name}", program.read_bytes())
                windows.path(rf"{TOOLS}\{program.name}").chmod(0o755)
            config = "[user]\nname = Ann\nemail = ann@example.com\n[core]\nautocrlf = true\n[safe]\ndirectory = *\n"
            windows.write(rf"{HOME}\.gitconfig", config)
            windows.add_project(APP)
            # Where Windows has it, and Wine 8 does not.
            temp = rf"{HOME}\AppData\Local\Temp"
            windows.path(temp).mkdir(parents=True, exist_ok=True)
            windows.run("reg", "add", r"HKCU\Environment", "/v", "TEMP", "/d", temp, "/f").check_returncode()
            windows.add_project(SHARED_APP)
            yield windows
        finally:
            subprocess.run(["wineserver", "--kill"], env=windows.env, check=False)

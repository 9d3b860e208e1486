"""Check what tg writes for other programs: its page in Chromium, and its export against OTLP's own schema."""

import argparse
import json
import random
import shutil
import subprocess
import sys
import tempfile
from collections.abc import Iterator
from pathlib import Path
from typing import Literal

from google.protobuf import json_format
from opentelemetry.proto.collector.logs.v1.logs_service_pb2 import ExportLogsServiceRequest
from playwright.sync_api import Browser, sync_playwright

import isolation

Checks = Iterator[tuple[str, bool, object]]

MARKUP = "</pre></code></title><script>document.title='ran'</script><img src=x onerror=alert(1)>\"&amp;"
POLICY = """
[rules.deploy]
on = "run"
when = { program = "deploy" }
decision = "ask"
reason = "It changes production."
instead = "Open a pull request."

[rules.trial]
on = "run"
when = { program = "make" }
mode = "observe"
decision = "deny"
reason = "We use just."
instead = "Run just."
"""
# Elements that only injected text could have made, and attributes that load or run something.
FOREIGN = "script, img, iframe, object, a, link, [src], [href], [style], [onerror]"
# The smallest ratio of contrast between a text and the card that it is on, as WCAG defines it.
CONTRAST = """() => {
  const light = (colour) => {
    const [r, g, b] = colour.match(/[\\d.]+/g).map((it) => ((it / 255 + 0.055) / 1.055) ** 2.4);
    return 0.2126 * r + 0.7152 * g + 0.0722 * b + 0.05;
  };
  const card = light(getComputedStyle(document.querySelector("section")).backgroundColor);
  const texts = [...document.querySelectorAll("h2, p, dd, code, th")].map((it) => light(getComputedStyle(it).color));
  return Math.min(...texts.map((text) => Math.max(text / card, card / text)));
}"""


class Machine:
    """A scratch home, in which sessions are reported to the hook. No command of theirs is run."""

    def __init__(self, root: Path, binary: Path) -> None:
        self.binary, self.env = binary, isolation.base_env(root, root / "home")
        self.project = root / "home/app"
        policy = root / "home/.config/token-guard/policy.toml"
        policy.parent.mkdir(parents=True)
        policy.write_text(POLICY)

    def tg(self, *arguments: str, stdin: str = "") -> str:
        command = [str(self.binary), *arguments]
        return subprocess.check_output(command, input=stdin, text=True, env=self.env, cwd=self.project)

    def hook(self, session: str, event: str, **fields: object) -> str:
        payload = {"session_id": session, "cwd": str(self.project), "hook_event_name": event, **fields}
        return self.tg("hook", "claude", stdin=json.dumps(payload))

    def shell(self, session: str, command: str, output: str) -> None:
        """A call that returns unless it is denied. The user says yes to every question."""
        call = {"tool_name": "Bash", "tool_input": {"command": command}}
        if '"deny"' not in self.hook(session, "PreToolUse", **call):
            self.hook(session, "PostToolUse", **call, tool_response={"stdout": output, "stderr": ""})

    def work(self, session: str, folder: str, calls: int) -> None:
        self.project = self.project.with_name(folder)
        self.project.mkdir()
        (self.project / "package-lock.json").write_text('"node_modules/pkg": { "version": "1.0.0" },\n' * 3000)
        chance = random.Random(calls)
        self.hook(session, "SessionStart", source="startup")
        for number in range(calls):
            lines = 2500 if number % 9 == 4 else chance.randrange(20, 400)
            output = "".join(f"test case_{number}_{line} ... ok\n" for line in range(lines))
            self.shell(session, chance.choice(["npm test", "npm test", "make", "cat package-lock.json"]), output)
            if number == calls * 2 // 3:
                self.hook(session, "PreCompact", trigger="auto")
                self.hook(session, "SessionStart", source="compact")


def page_checks(browser: Browser, file: Path, scheme: Literal["light", "dark"], shots: Path | None) -> Checks:
    page = browser.new_page(color_scheme=scheme, viewport={"width": 1180, "height": 900})
    requests: list[str] = []
    complaints: list[str] = []
    page.on("request", lambda request: requests.append(request.url))
    page.on("console", lambda message: complaints.append(message.text))
    page.goto(file.as_uri())
    text = page.inner_text("body")
    yield "it loads nothing else, and breaks no rule of its policy", len(requests) == 1 and not complaints, complaints
    yield "a command stays text", "</title><script>document.title=" in text and "\u202e" not in text, text
    yield "a path stays text", "<img src=x onerror=alert(2)>" in text, text
    yield "no text became markup", page.locator(FOREIGN).count() == 0 and page.title() != "ran", page.title()
    marks = [mark.bounding_box() for mark in page.locator(".chart rect, .chart polyline, .bar rect").all()]
    yield "the charts are drawn", len(marks) > 8 and all(box and box["width"] > 0 for box in marks), marks
    background = page.evaluate("getComputedStyle(document.body).backgroundColor")
    is_dark = int(background.removeprefix("rgb(").split(",")[0]) < 128
    yield "it follows the colour scheme", is_dark == (scheme == "dark"), background
    contrast = page.evaluate(CONTRAST)
    yield "its text has enough contrast", contrast >= 4.5, contrast
    for width in (1180, 380):
        page.set_viewport_size({"width": width, "height": 900})
        needed = page.evaluate("document.documentElement.scrollWidth")
        yield f"it fits {width} pixels", needed <= width, needed
        if shots:
            page.screenshot(path=shots / f"{scheme}-{width}.png", full_page=True)
    page.evaluate("document.body.append(Object.assign(document.createElement('script'), {text: 'window.ran = 1'}))")
    yield "its policy stops a script that is put in", page.evaluate("window.ran") is None, complaints


def export_checks(machine: Machine) -> Checks:
    # The parser refuses a field that the schema lacks, and a value of the wrong type.
    lines = machine.tg("log", "export", "--format", "otlp").split("\n")[:-1]
    resources = [logs for line in lines for logs in json_format.Parse(line, ExportLogsServiceRequest()).resource_logs]
    records = [record for logs in resources for scope in logs.scope_logs for record in scope.log_records]
    entries = json.loads(machine.tg("log", "--json", "--limit", "1000"))["entries"]
    logged = [match["subject"] for entry in entries for match in (entry, *entry.get("also", []))]
    sent = [it.value.string_value for record in records for it in record.attributes if it.key == "token_guard.subject"]
    yield "every match is a record", len(sent) > 10 and sent == logged, sent
    yield "each has a time and a severity", all(it.time_unix_nano and it.severity_number for it in records), records
    named = {it.key for logs in resources for it in logs.resource.attributes}
    yield "the service and the machine are named", {"service.name", "host.name"} <= named, named


def checks(root: Path, binary: Path, shots: Path | None) -> Checks:
    machine = Machine(root, binary)
    machine.work(MARKUP, "<img src=x onerror=alert(2)>", 14)
    machine.work("7c41d9e2-55b0", "shop", 30)
    for _ in range(2):
        machine.shell("7c41d9e2-55b0", f"deploy <<'END'\n{MARKUP}\nEND\necho '\u202e{'w' * 200}'", "done")
    machine.tg("report", "--html", str(root / "report.html"))
    for claim, holds, evidence in export_checks(machine):
        yield f"otlp: {claim}", holds, evidence
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=shutil.which("chromium"), env={**machine.env})
        for scheme in ("light", "dark"):
            for claim, holds, evidence in page_checks(browser, root / "report.html", scheme, shots):
                yield f"{scheme} page: {claim}", holds, evidence


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--tg", type=Path, required=True, help="the binary to check")
    parser.add_argument("--screenshots", type=Path, help="a folder for pictures of the page")
    args = parser.parse_args()
    isolation.enter_namespace()
    failed = 0
    with tempfile.TemporaryDirectory(prefix="tg-report-", ignore_cleanup_errors=True) as root:
        for claim, holds, evidence in checks(Path(root).resolve(), args.tg.resolve(), args.screenshots):
            print(f"ok   {claim}" if holds else f"FAIL {claim}\n     {str(evidence)[:3000]}", flush=True)
            failed += not holds
    return 1 if failed else 0


if __name__ == "__main__":
    sys.exit(main())

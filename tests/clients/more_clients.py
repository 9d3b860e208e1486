"""The clients that `more/run` checks: Qwen Code, Droid, Kimi, Cline and Pi.

All speak Chat Completions. Their settings are merged into the scratch HOME, beside what `tg init` wrote.
"""

import json

from clients import DUMMY_KEY, MCP_SERVER, Client, Launch, merged, write_json
from wire import Call, ChatCompletions, Json


class Configured(Client):
    wire = ChatCompletions()

    def configure(self, name: str, needed: Json) -> None:
        path = self.options.home / name
        write_json(path, merged(json.loads(path.read_text()) if path.exists() else {}, needed))


class Qwen(Configured):
    harness = "qwen"
    asks = True
    takes_notes = False
    program = ".bin/qwen"

    def call(self, step: Json) -> Call:
        match step["tool"]:
            case "shell":
                return Call("run_shell_command", {"command": step["command"], "is_background": False})
            case "read":
                return Call("read_file", {"file_path": step["path"]})
            case "write":
                return Call("write_file", {"file_path": step["path"], "content": step["content"]})
        return Call("mcp__demo__echo", {"text": step["text"]})

    def launch(self, url: str) -> Launch:
        needed = {
            "general": {"enableAutoUpdate": False},
            "privacy": {"usageStatisticsEnabled": False},
            "model": {"skipLoopDetection": True},
            "memory": {"enableManagedAutoMemory": False},
            "mcpServers": {"demo": MCP_SERVER},
        }
        self.configure(".qwen/settings.json", needed)
        args = ["--auth-type", "openai", "--approval-mode", "yolo", "--prompt", self.prompt]
        return args, {"OPENAI_BASE_URL": f"{url}/v1", "OPENAI_API_KEY": DUMMY_KEY, "OPENAI_MODEL": "mock"}


class Droid(Configured):
    harness = "droid"
    takes_notes = False
    program = "@factory/cli-linux-x64/bin/droid"

    def call(self, step: Json) -> Call:
        match step["tool"]:
            case "shell":
                risk = {"summary": "Scripted step", "riskLevel": "low", "riskLevelReason": "Scripted step"}
                return Call("Execute", {"command": step["command"]} | risk)
            case "read":
                return Call("Read", {"file_path": step["path"]})
            case "write":
                return Call("Create", {"file_path": step["path"], "content": step["content"]})
        return Call("demo___echo", {"text": step["text"]})

    def launch(self, url: str) -> Launch:
        model = {"model": "mock", "displayName": "Mock", "baseUrl": f"{url}/v1", "apiKey": DUMMY_KEY}
        self.configure(
            ".factory/settings.json", {"customModels": [model | {"provider": "generic-chat-completion-api"}]}
        )
        self.configure(".factory/mcp.json", {"mcpServers": {"demo": {"type": "stdio", **MCP_SERVER}}})
        args = ["exec", "--model", "custom:Mock-0", "--auto", "high", self.prompt]
        return args, {"FACTORY_API_KEY": DUMMY_KEY, "FACTORY_DROID_AUTO_UPDATE_ENABLED": "false"}


class Kimi(Configured):
    harness = "kimi"
    takes_notes = False
    program = ".bin/kimi"

    def call(self, step: Json) -> Call:
        match step["tool"]:
            case "shell":
                return Call("Bash", {"command": step["command"]})
            case "read":
                return Call("Read", {"path": step["path"]})
            case "write":
                return Call("Write", {"path": step["path"], "content": step["content"]})
        return Call("mcp__demo__echo", {"text": step["text"]})

    def launch(self, url: str) -> Launch:
        self.configure(".kimi-code/mcp.json", {"mcpServers": {"demo": MCP_SERVER}})
        return ["--prompt", self.prompt], {
            "KIMI_MODEL_NAME": "mock",
            "KIMI_MODEL_API_KEY": DUMMY_KEY,
            "KIMI_MODEL_BASE_URL": f"{url}/v1",
            "KIMI_MODEL_PROVIDER_TYPE": "openai",
        }


class Cline(Configured):
    harness = "cline"
    lists_subagents = False
    program = "@cline/cli-linux-x64/bin/cline"
    mode: tuple[str, ...] = ("--act", "--auto-approve", "true")

    def call(self, step: Json) -> Call:
        match step["tool"]:
            case "shell":
                return Call("run_commands", {"commands": [step["command"]]})
            case "read":
                return Call("read_files", {"files": [{"path": step["path"]}]})
            case "write":
                return Call("editor", {"path": step["path"], "new_text": step["content"]})
        return Call("demo__echo", {"text": step["text"]})

    def launch(self, url: str) -> Launch:
        settings = {"provider": "openai-compatible", "apiKey": DUMMY_KEY, "model": "mock", "baseUrl": f"{url}/v1"}
        provider = {"settings": settings, "updatedAt": "2026-01-01T00:00:00.000Z", "tokenSource": "manual"}
        providers = {
            "version": 1,
            "lastUsedProvider": "openai-compatible",
            "providers": {"openai-compatible": provider},
        }
        self.configure(".cline/data/settings/providers.json", providers)
        self.configure(".cline/data/settings/cline_mcp_settings.json", {"mcpServers": {"demo": MCP_SERVER}})
        # By default, three refusals in a row end a run.
        return [*self.mode, "--retries", "20", self.prompt], {"CLINE_NO_AUTO_UPDATE": "1"}


class Pi(Configured):
    harness = "pi"
    lists_subagents = False
    program = ".bin/pi"

    def call(self, step: Json) -> Call:
        match step["tool"]:
            case "shell":
                return Call("bash", {"command": step["command"]})
            case "read":
                return Call("read", {"path": step["path"]})
            case "write":
                return Call("write", {"path": step["path"], "content": step["content"]})
        return Call("mcp__demo__echo", {"text": step["text"]})

    def launch(self, url: str) -> Launch:
        provider = {"baseUrl": f"{url}/v1", "api": "openai-completions", "apiKey": DUMMY_KEY, "models": [{"id": "m"}]}
        self.configure(".pi/agent/models.json", {"providers": {"mock": provider}})
        self.configure(".pi/agent/mcp.json", {"mcpServers": {"demo": MCP_SERVER | {"exposure": "direct"}}})
        return ["--model", "mock/m", "--print", self.prompt], {"PI_OFFLINE": "1"}


CLIENTS: dict[str, type[Client]] = {"qwen": Qwen, "droid": Droid, "kimi": Kimi, "cline": Cline, "pi": Pi}

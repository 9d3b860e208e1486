"""A loopback model server that plays one tool call per turn and notes what comes back."""

import json
import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from urllib.parse import urlsplit

from wire import Call, Json, Wire


@dataclass
class Model:
    """The script and its progress. Requests are kept in memory only."""

    wire: Wire
    next_call: Callable[[list[str]], Call | None]
    results: list[str] = field(default_factory=list)
    requests: list[str] = field(default_factory=list)

    @property
    def call_id(self) -> str:
        return f"call_step_{len(self.results)}"

    def answer(self, request: Json) -> list[Json | str]:
        results = self.wire.results(request)
        if self.call_id in results:
            self.results.append(results[self.call_id])
        return self.wire.reply(self.call_id, self.next_call(self.results))

    def saw(self, text: str) -> bool:
        """Whether the text was anywhere in any request."""
        escaped = json.dumps(text)[1:-1]
        return any(escaped in request for request in self.requests)


def encode(event: Json | str) -> str:
    if isinstance(event, str):
        return f"data: {event}\n\n"
    name = f"event: {event['type']}\n" if "type" in event else ""
    return f"{name}data: {json.dumps(event)}\n\n"


@contextmanager
def serve(model: Model) -> Iterator[str]:
    """Serve the model on a free loopback port and yield its base URL."""

    class Handler(BaseHTTPRequestHandler):
        def do_POST(self) -> None:
            request = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
            model.requests.append(json.dumps(request))
            if not urlsplit(self.path).path.endswith(model.wire.endpoint):
                self.send_error(404)
                return
            body = "".join(map(encode, model.answer(request))).encode()
            self.send_response(200)
            self.send_header("Content-Type", "text/event-stream")
            self.send_header("Content-Length", str(len(body)))
            self.end_headers()
            self.wfile.write(body)

        def do_GET(self) -> None:
            self.send_error(404)

        def log_message(self, format: str, *args: object) -> None:
            pass

    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        threading.Thread(target=server.serve_forever, args=(0.05,), daemon=True).start()
        try:
            yield f"http://127.0.0.1:{server.server_port}"
        finally:
            server.shutdown()

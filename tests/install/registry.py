"""A server on loopback that stands in for the npm registry and for a release's downloads."""

import base64
import hashlib
import io
import json
import tarfile
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path
from typing import Any
from urllib.parse import unquote

MANIFEST = "package/package.json"
NEWER = b"newer"
"""What the binary of a later release ends in."""


class Registry:
    def __init__(self, release: Path) -> None:
        self.url = ""
        self.files = {file.name: file.read_bytes() for file in release.iterdir() if file.is_file()}
        self.packages: dict[str, dict[str, Any]] = {}
        self.tarballs = sorted(release.glob("*.tgz"))

    def publish(self, later_version: str | None = None) -> None:
        """Offer the npm packages as they were built, or as a later release."""
        for path in self.tarballs:
            packed = later_release(path, later_version) if later_version else path.read_bytes()
            with tarfile.open(fileobj=io.BytesIO(packed)) as archive:
                manifest = json.load(archive.extractfile(MANIFEST) or io.BytesIO())
            name, version = manifest["name"], manifest["version"]
            digest = base64.b64encode(hashlib.sha512(packed).digest()).decode()
            manifest["dist"] = {"tarball": f"{self.url}/{version}-{path.name}", "integrity": f"sha512-{digest}"}
            self.files[f"{version}-{path.name}"] = packed
            package = self.packages.setdefault(name, {"name": name, "versions": {}})
            package["versions"][version] = manifest
            package["dist-tags"] = {"latest": version}

    def get(self, path: str) -> bytes | None:
        package = self.packages.get(unquote(path[1:]))
        return json.dumps(package).encode() if package else self.files.get(path.rpartition("/")[2])


def later_release(path: Path, version: str) -> bytes:
    packed = io.BytesIO()
    with tarfile.open(path) as old, tarfile.open(fileobj=packed, mode="w:gz", compresslevel=1) as new:
        for member in old:
            content = (old.extractfile(member) or io.BytesIO()).read()
            if member.name == MANIFEST:
                content = content.replace(f'"{json.loads(content)["version"]}"'.encode(), f'"{version}"'.encode())
            elif member.name.endswith("/bin/tg"):
                content += NEWER
            member.size = len(content)
            new.addfile(member, io.BytesIO(content))
    return packed.getvalue()


@contextmanager
def serve(release: Path) -> Iterator[Registry]:
    registry = Registry(release)

    class Handler(BaseHTTPRequestHandler):
        def do_GET(self) -> None:
            body = registry.get(self.path)
            self.send_response(404 if body is None else 200)
            self.send_header("Content-Length", str(len(body or b"")))
            self.end_headers()
            self.wfile.write(body or b"")

        def log_message(self, format: str, *args: object) -> None:
            pass

    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        registry.url = f"http://127.0.0.1:{server.server_port}"
        registry.publish()
        threading.Thread(target=server.serve_forever, daemon=True).start()
        yield registry
        server.shutdown()

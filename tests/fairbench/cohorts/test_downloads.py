import hashlib
import threading
from http.server import BaseHTTPRequestHandler, HTTPServer

import pytest

from fairbench import DatasetPlugin, Download, OpenAccess, Restricted, Task, UserError
from fairbench.cohorts.downloads import fetch

DATA = b"a,b\n1,2\n"
SHA256 = hashlib.sha256(DATA).hexdigest()


class Handler(BaseHTTPRequestHandler):
    def do_GET(self):
        self.server.asked.append(self.path)
        body = b"<!DOCTYPE html><p>Sign in" if self.path == "/page" else DATA
        self.send_response(404 if self.path.startswith("/absent") else 200)
        self.send_header("Content-Length", str(len(body) + 100 * (self.path == "/cut")))
        self.end_headers()
        self.wfile.write(body)

    def log_message(self, *_):
        pass


@pytest.fixture
def server(empty_cache, monkeypatch):
    monkeypatch.setenv("no_proxy", "127.0.0.1")
    with HTTPServer(("127.0.0.1", 0), Handler) as running:
        running.asked, running.url = [], f"http://127.0.0.1:{running.server_port}"
        threading.Thread(target=running.serve_forever, args=(0.01,), daemon=True).start()
        yield running
        running.shutdown()


def plugin(access):
    return DatasetPlugin(name="toy", summary="", factory=print, tasks=(Task("t", ""),), access=access)


def open_plugin(url, sha256=None):
    return plugin(OpenAccess(downloads=(Download(url, "t.csv", sha256),), licence="CC0", credit="The makers"))


@pytest.mark.parametrize("sha256", [None, SHA256])
def test_a_file_is_downloaded_once_with_its_licence(server, capsys, sha256):
    toy = open_plugin(f"{server.url}/file", sha256)
    folder = fetch(toy)
    assert fetch(toy) == folder
    assert {path.name: path.read_bytes() for path in folder.iterdir()} == {"t.csv": DATA}
    assert server.asked == ["/file"]
    out, err = capsys.readouterr()
    assert out == ""
    assert "licence CC0. Credit: The makers." in err


def test_a_damaged_copy_is_replaced(server):
    toy = open_plugin(f"{server.url}/file", SHA256)
    (fetch(toy) / "t.csv").write_bytes(b"damaged")
    assert (fetch(toy) / "t.csv").read_bytes() == DATA


@pytest.mark.parametrize(
    ("path", "sha256", "cause"),
    [
        ("absent", None, "status 404"),
        ("cut", None, "broke off"),
        ("page", None, "a web page"),
        ("file", "0" * 64, "does not match its checksum"),
    ],
)
def test_a_failed_download_leaves_nothing_and_points_to_data(server, empty_cache, path, sha256, cause):
    with pytest.raises(UserError, match=f"{cause}.*--data"):
        fetch(open_plugin(f"{server.url}/{path}", sha256))
    assert not any((empty_cache / "stages/downloads/toy").iterdir())


def test_a_mirror_replaces_the_publisher_and_its_password_is_not_shown(server, monkeypatch, capsys):
    monkeypatch.setenv("FAIRBENCH_MIRROR", server.url.replace("://", "://me:secret@") + "/mirror/")
    fetch(open_plugin(f"{server.url}/absent"))
    assert server.asked == ["/mirror/toy/t.csv"]
    assert "secret" not in capsys.readouterr().err


def test_a_mirror_must_be_a_web_address(server, monkeypatch):
    monkeypatch.setenv("FAIRBENCH_MIRROR", "some/folder")
    with pytest.raises(UserError, match="must start with http"):
        fetch(open_plugin(f"{server.url}/file"))


def test_a_restricted_dataset_says_how_to_apply():
    with pytest.raises(UserError, match="Write to the owner"):
        fetch(plugin(Restricted(how_to_apply="Write to the owner.")))

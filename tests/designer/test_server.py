import subprocess
import sys
from http.client import HTTPConnection
from urllib.parse import urlsplit

import psutil

SOCKET = "/_nicegui_ws/socket.io/?EIO=4&transport="
UPGRADE = {
    "Connection": "Upgrade",
    "Upgrade": "websocket",
    "Sec-WebSocket-Version": "13",
    "Sec-WebSocket-Key": "A" * 22 + "==",
}


def get(server, path, headers):
    connection = HTTPConnection(urlsplit(server.url).netloc, timeout=60)
    connection.request("GET", path, headers=headers)
    response = connection.getresponse()
    connection.close()
    return response


def test_only_its_own_page_is_answered(server):
    doors = [("/", {}, 200), (SOCKET + "polling", {}, 200), (SOCKET + "websocket", UPGRADE, 101)]
    strangers = [
        {"Host": "example.com"},
        {"Host": "localhost.example.com", "Origin": "http://localhost.example.com"},
        {"Origin": "http://example.com"},
        {"Origin": "http://127.0.0.1:1"},
        {"Origin": "null"},
    ]
    for path, headers, welcome in doors:
        assert get(server, path, {**headers, "Origin": server.url}).status == welcome
        for stranger in strangers:
            assert get(server, path, headers | stranger).status == 403, (path, stranger)
    assert get(server, "/", {}).headers["X-Frame-Options"] == "DENY"


def test_it_listens_on_loopback_alone_and_names_a_taken_port(server):
    connections = psutil.Process(server.process.pid).net_connections()
    assert [c.laddr.ip for c in connections if c.status == psutil.CONN_LISTEN] == ["127.0.0.1"]
    second = subprocess.run(
        [*server.process.args[:-1], str(urlsplit(server.url).port)],
        capture_output=True,
        text=True,
        timeout=60,
    )
    assert second.returncode == 2
    assert "Choose another with --port" in second.stderr


def test_the_server_loads_no_torch():
    script = "import sys, srl.designer.server as s; s.load_scene(s.Game()); print('torch' in sys.modules)"
    assert subprocess.check_output([sys.executable, "-c", script], text=True).strip() == "False"

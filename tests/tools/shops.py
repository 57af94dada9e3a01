import socket
import subprocess
import sys
from pathlib import Path

from tests.support.waiting import free_port, until

PROGRAM = str(Path(__file__).with_name("shop_server.py"))
STDIO = {"command": sys.executable, "args": [PROGRAM]}


class HttpShop:
    def __init__(self):
        self.port = free_port()
        self.entry = {"url": f"http://127.0.0.1:{self.port}/mcp"}

    def start(self):
        self.process = subprocess.Popen([sys.executable, PROGRAM, str(self.port)])
        until(self._listens, "the MCP server to listen")

    def _listens(self):
        with socket.socket() as probe:
            return probe.connect_ex(("127.0.0.1", self.port)) == 0

    def __enter__(self):
        self.start()
        return self

    def __exit__(self, *_):
        self.process.kill()
        self.process.wait()

"""A TCP proxy on loopback whose connections can go silent, as when a firewall forgets them."""

import socket
import threading
from contextlib import suppress


class _Link:
    def __init__(self, client, server):
        self.sockets = client, server
        self.silent = False
        for source, target in ((client, server), (server, client)):
            source.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
            threading.Thread(target=self._copy, args=(source, target), daemon=True).start()

    def _copy(self, source, target):
        with suppress(OSError):
            while data := source.recv(65536):
                if not self.silent:
                    target.sendall(data)
        if not self.silent or source is self.sockets[0]:
            self.close()

    @property
    def open(self):
        return self.sockets[0].fileno() != -1

    def close(self):
        for each in self.sockets:
            with suppress(OSError):
                each.shutdown(socket.SHUT_RDWR)
            each.close()


class Proxy:
    """Passes connections on to a local port."""

    def __init__(self, target_port):
        self._target = "127.0.0.1", target_port
        self._listener = socket.create_server(("127.0.0.1", 0), backlog=socket.SOMAXCONN)
        self._links = []
        self.url = f"redis://127.0.0.1:{self._listener.getsockname()[1]}/0"
        threading.Thread(target=self._accept, daemon=True).start()

    def silence(self):
        """Swallow all that the open connections send from now on. New ones work. Returns how many."""
        links = [link for link in list(self._links) if link.open and not link.silent]
        for link in links:
            link.silent = True
        return len(links)

    def _accept(self):
        with suppress(OSError):
            while True:
                client, _ = self._listener.accept()
                try:
                    self._links.append(_Link(client, socket.create_connection(self._target)))
                except OSError:
                    client.close()

    def close(self):
        with suppress(OSError):
            self._listener.shutdown(socket.SHUT_RDWR)
        self._listener.close()
        for link in list(self._links):
            link.close()

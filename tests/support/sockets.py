"""Servers on 127.0.0.1 that do not speak HTTP."""

import re
import select
import socket
import threading
from base64 import b64encode
from contextlib import contextmanager, suppress
from hashlib import sha1
from ipaddress import ip_address
from socketserver import BaseRequestHandler, ThreadingTCPServer


@contextmanager
def listening(talk):
    """Hand each connection's socket to `talk`. Yields the server's `host:port`."""

    class Handler(BaseRequestHandler):
        def handle(self):
            with suppress(OSError, IndexError):
                talk(self.request)

    with ThreadingTCPServer(("127.0.0.1", 0), Handler) as server:
        server.daemon_threads = True
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        try:
            yield f"127.0.0.1:{server.server_address[1]}"
        finally:
            server.shutdown()


def socks_proxy(routes, login=None, asked=None):
    """A SOCKS5 proxy that joins each host in `routes` to a `Site`, and lists the hosts asked for in `asked`."""

    def talk(client):
        def take(size):
            return client.recv(size, socket.MSG_WAITALL)

        def take_text():
            return take(take(1)[0]).decode()

        take(take(2)[1])
        client.sendall(b"\x05\x02" if login else b"\x05\x00")
        if login:
            take(1)
            accepted = f"{take_text()}:{take_text()}" == login
            client.sendall(b"\x01\x00" if accepted else b"\x01\x01")
            if not accepted:
                return
        host = take_text() if take(4)[3] == 3 else str(ip_address(take(4)))
        take(2)
        if asked is not None:
            asked.append(host)
        client.sendall(bytes([5, 0 if host in routes else 4, 0, 1, 0, 0, 0, 0, 0, 0]))
        if host in routes:
            with socket.create_connection(routes[host].address.split(":")) as server:
                other = {client: server, server: client}
                while data := (ready := select.select(list(other), [], [])[0][0]).recv(1 << 16):
                    other[ready].sendall(data)

    return listening(talk)


def echoing_web_socket(received):
    """A WebSocket server that sends back each short text message, and lists it in `received`."""

    def talk(client):
        key = re.search(rb"Sec-WebSocket-Key: (\S+)", client.recv(10_000))[1]
        accept = b64encode(sha1(key + b"258EAFA5-E914-47DA-95CA-C5AB0DC85B11").digest())
        head = b"HTTP/1.1 101 OK\r\nUpgrade: websocket\r\nConnection: Upgrade\r\nSec-WebSocket-Accept: %s\r\n\r\n"
        client.sendall(head % accept)
        while (frame := client.recv(6, socket.MSG_WAITALL))[0] == 0x81:
            masked = client.recv(frame[1] & 0x7F, socket.MSG_WAITALL)
            text = bytes(byte ^ frame[2 + at % 4] for at, byte in enumerate(masked))
            received.append(text.decode())
            client.sendall(bytes([0x81, len(text)]) + text)

    return listening(talk)

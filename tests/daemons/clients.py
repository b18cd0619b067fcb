"""clients.py http|memcached PORT FOLDER: checks a daemon on loopback. clients.py free-port: prints one.

Many connections are open at once, and some stall in the middle of a request.
"""

import random
import socket
import sys
import time
from concurrent.futures import ThreadPoolExecutor
from http.client import HTTPResponse
from pathlib import Path

HOST = "127.0.0.1"
CONNECTIONS = 200
STALLED = 16
VALUES = [random.Random(n).randbytes(1 + n**3 * 200) for n in range(16)]


def connect(port: int) -> socket.socket:
    deadline = time.monotonic() + 20
    while True:
        try:
            return socket.create_connection((HOST, port), timeout=30)
        except ConnectionRefusedError:
            if time.monotonic() > deadline:
                raise
            time.sleep(0.02)


def fetch_file(connection: socket.socket, number: int) -> bytes:
    connection.sendall(b"GET /%d.bin HTTP/1.1\r\nHost: localhost\r\n\r\n" % (number % len(VALUES)))
    with HTTPResponse(connection) as response:
        response.begin()
        return response.read()


def store_and_fetch(connection: socket.socket, number: int) -> bytes:
    value = VALUES[number % len(VALUES)]
    connection.sendall(b"set %d 0 0 %d\r\n%s\r\nget %d\r\n" % (number, len(value), value, number))
    with connection.makefile("rb") as replies:
        assert replies.readline() == b"STORED\r\n"
        fetched = replies.read(int(replies.readline().split()[-1]))
        assert replies.read(7) == b"\r\nEND\r\n"
    return fetched


def check(protocol: str, port: int, folder: Path) -> None:
    fetch = {"http": fetch_file, "memcached": store_and_fetch}[protocol]
    for number, value in enumerate(VALUES):
        (folder / f"{number}.bin").write_bytes(value)
    stalled = [connect(port) for _ in range(STALLED)]
    for connection in stalled:
        connection.sendall(b"GET")
    connections = [connect(port) for _ in range(CONNECTIONS)]
    with ThreadPoolExecutor(8) as pool:
        for _ in range(2):
            for number, got in enumerate(pool.map(fetch, connections, range(CONNECTIONS))):
                assert got == VALUES[number % len(VALUES)], f"connection {number} got the wrong bytes"


if __name__ == "__main__":
    if sys.argv[1] == "free-port":
        with socket.create_server((HOST, 0)) as server:
            print(server.getsockname()[1])
    else:
        check(sys.argv[1], int(sys.argv[2]), Path(sys.argv[3]))

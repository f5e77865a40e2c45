"""Timing servers of the tests' own, on the loopback address, and a client's view of them."""

import hashlib
import json
import queue
import socket
import ssl
import threading
import time
from contextlib import suppress

import keyring
import pytest
import trustme

from liftcoast.estimation.field import read_field
from liftcoast.facts.standing import StandingFacts
from liftcoast.feeds.live import server_link
from liftcoast.feeds.live.opening import open_link

PASSWORD = "correct-horse-42"


def wait_until(condition, within_s=20):
    deadline_s = time.monotonic() + within_s
    while not condition():
        assert time.monotonic() < deadline_s, "it never came true"
        time.sleep(0.003)


class Server:
    """Sends what it is given to whoever is connected, and waits for a client if nobody is."""

    def __init__(self):
        self._listener = socket.create_server(("127.0.0.1", 0))
        self.port = self._listener.getsockname()[1]
        self.address = f"rmonitor://127.0.0.1:{self.port}"
        self.received, self.connections = b"", 0
        self._clients, self._client = queue.Queue(), None
        threading.Thread(target=self._accept, daemon=True).start()

    def _accept(self):
        with suppress(OSError):
            while True:
                client = self._listener.accept()[0]
                client.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
                self.connections += 1
                threading.Thread(target=self._serve, args=[client], daemon=True).start()

    def _serve(self, client):
        self._clients.put(client)
        with suppress(OSError):
            while data := client.recv(4096):
                self.received += data

    def send(self, *pieces):
        self._client = self._client or self._clients.get(timeout=20)
        for piece in pieces:
            self._client.sendall(piece if isinstance(piece, bytes) else piece.encode())

    def drop(self):
        self.send()
        with suppress(OSError):
            self._client.shutdown(socket.SHUT_RDWR)
        self._client = None

    def close(self):
        with suppress(OSError):
            self._listener.shutdown(socket.SHUT_RDWR)
        self._listener.close()


class AlKamelServer(Server):
    """Speaks TLS, checks the login, and answers JOIN and PING as the other clients describe."""

    password = PASSWORD

    def __init__(self):
        self.commands, self.answers_pings, self.timeout = [], True, "40"
        self.change_certificate()
        super().__init__()
        self.address = f"alkamel://team@127.0.0.1:{self.port}"

    def change_certificate(self):
        certificate = trustme.CA().issue_cert("timing.test")
        self._context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
        certificate.configure_cert(self._context)
        der = ssl.PEM_cert_to_DER_cert(certificate.cert_chain_pems[0].bytes().decode())
        self.fingerprint = hashlib.sha256(der).hexdigest()

    def _serve(self, client):
        with suppress(OSError):
            client = _OneAtATime(self._context.wrap_socket(client, server_side=True))
            for line in client.lines():
                self.received += line
                command, number, channel, data = line.decode().strip().split(":", 3)
                self.commands.append((command, channel, data and json.loads(data)))
                client.sendall(self._reply(command, number, channel, data).encode())
                if channel == "weather.currentData":
                    self._clients.put(client)

    def _reply(self, command, number, channel, data):
        if command == "LOGIN" and (given := json.loads(data)["password"]) != self.password:
            refusal = {"reason": f"Wrong password {given}", "advice": "Ask the timekeeper"}
            return f"ERROR:{number}+::{json.dumps(refusal)}\r\n"
        if command == "LOGIN":
            welcome = {"pingRate": "0.1", "timeout": self.timeout, "password": self.password}
            return f"LOGIN: {number}+ : :{json.dumps(welcome)}\r\n"
        if command == "PING":
            return f"ACK:{number}+::\r\n" * self.answers_pings
        return f"JOIN:{number}+:{channel}:\r\n"

    def send_tree(self, **channels):
        """Each channel by its name, with underscores for the dots."""
        tree = {}
        for channel, value in channels.items():
            *parents, last = channel.split("_")
            branch = tree
            for key in parents:
                branch = branch.setdefault(key, {})
            branch[last] = value
        self.send(f"JSON:::{json.dumps(tree, ensure_ascii=False)}\r\n")


class _OneAtATime:
    """A TLS socket must not be read and written by two threads at once."""

    def __init__(self, connection):
        self._connection, self._lock = connection, threading.Lock()

    def lines(self):
        pending = b""
        while True:
            with self._lock, suppress(TimeoutError):
                self._connection.settimeout(0.002)
                if not (data := self._connection.recv(4096)):
                    return
                pending += data
            *lines, pending = pending.split(b"\r\n")
            yield from lines
            time.sleep(0.002)

    def sendall(self, data):
        with self._lock:
            self._connection.settimeout(20)
            self._connection.sendall(data)

    def shutdown(self, how):
        with self._lock:
            self._connection.shutdown(how)


class Client:
    """A started link, with every fact that it has handed over."""

    def __init__(self, link, rules, known):
        self.link, self._rules, self._marks = link, rules, 0
        self.told, self.facts = [], StandingFacts(known)
        link.start()

    def take(self):
        while batch := self.link.take_batch():
            self.told += batch
            for fact in batch:
                self.facts.add(fact)
        return self

    def until(self, condition):
        wait_until(lambda: condition(self.take()))
        return self

    def after(self, server):
        """Wait until all that was sent has been read. Two bad lines in turn mark the end of it."""
        for _ in range(2):
            self._marks += 1
            mark = f"mark {self._marks}"
            server.send(f'ERROR:::{{"reason":"{mark}"}}\r\n')
            wait_until(lambda: mark in self.link._adapter.last_complaint)  # noqa: B023
        return self.take()

    @property
    def bad_lines(self):
        return self.link.status.bad_lines - self._marks

    @property
    def field(self):
        return read_field(self.facts, self._rules)

    @property
    def order(self):
        return [(car.car, car.laps.done) for car in self.field.cars]


class Lines:
    """RMonitor's records, for a race that starts at noon."""

    @staticmethod
    def clock(seconds, decimals=3):
        minutes, seconds = divmod(seconds, 60)
        width = 3 + decimals if decimals else 2
        return f"{minutes // 60:02.0f}:{minutes % 60:02.0f}:{seconds:0{width}.{decimals}f}"

    def beat(self, race_s, flag="Green ", laps=9999, remaining_s=0, start_s=43_200):
        times = (self.clock(s, 0) for s in (remaining_s, start_s + race_s, race_s))
        return '$F,{},"{}","{}","{}","{}"\r\n'.format(laps, *times, flag)

    def result(self, position, car, laps, total_s):
        return f'$G,{position},"{car}",{laps or ""},"{self.clock(total_s)}"\r\n'

    def passing(self, car, lap_s, total_s):
        return f'$J,"{car}","{self.clock(lap_s)}","{self.clock(total_s)}"\r\n'

    def lap(self, position, car, lap, total_s, lap_s=80):
        return self.passing(car, lap_s, total_s) + self.result(position, car, lap, total_s)

    def laps(self, first, last, cars=("7", "8", "9"), start_s=43_200):
        """Laps of 80 s, with the cars a second apart."""
        return "".join(
            self.beat(80 * lap + n, start_s=start_s) + self.lap(n + 1, car, lap, 80 * lap + n)
            for lap in range(first, last + 1)
            for n, car in enumerate(cars)
        )


@pytest.fixture
def rm():
    return Lines()


@pytest.fixture
def until():
    return wait_until


@pytest.fixture(autouse=True)
def quick_retries(monkeypatch):
    monkeypatch.setattr(server_link, "RETRY_S", (0.01,))


@pytest.fixture(autouse=True)
def stored_passwords(monkeypatch):
    """In place of the system's keyring, which no test may touch."""
    stored = {}
    monkeypatch.setattr(keyring, "get_password", lambda *account: stored.get(account))
    return stored


@pytest.fixture
def server():
    yield (server := Server())
    server.close()


@pytest.fixture
def tls_server():
    yield (server := AlKamelServer())
    server.close()


@pytest.fixture
def connect(home, bundles):
    clients = []

    def connected(address, known=(), speed=1.0):
        link = open_link(str(address), home, home / "race.feed", known, speed)
        clients.append(Client(link, bundles("berlin-2024").event.rules, known))
        return clients[-1]

    yield connected
    for client in clients:
        client.link.close()

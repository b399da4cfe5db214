"""A cable between a pty and a model of a device, which can damage what it carries."""

import os
import select
import socket
import threading
import tty
from contextlib import contextmanager, suppress

import numpy as np

TO_DEVICE, TO_HOST = 0, 1
DAMAGE = {
    "drop": lambda byte: b"",
    "flip": lambda byte: bytes([byte ^ 0x10]),
    "repeat": lambda byte: bytes([byte, byte]),
}
BANNER = b"\r\n*** Booting \xff\xfe v1.2 ***\r\n"


def scattered(seed, count, span):
    """Faults of every kind, in both directions, among the first `span` bytes."""
    rng = np.random.default_rng(seed)
    kinds = list(DAMAGE)
    return {(i % 2, int(rng.integers(span))): kinds[i % len(kinds)] for i in range(count)}


class Wire:
    """`faults` maps a direction and a byte's place in it to a kind of damage."""

    def __init__(self, device_fd, faults=None, banner=b"", unplug_after=None):
        self.master, self.slave = os.openpty()
        tty.setraw(self.slave)
        self.port = os.ttyname(self.slave)
        self.device_fd, self.banner, self.unplug_after = device_fd, banner, unplug_after
        self.faults = dict(faults or {})
        self.carried = [0, 0]
        self.stopping = False

    def relay(self):
        ends = self.master, self.device_fd
        queued = dict.fromkeys(ends, b"")
        for fd in ends:
            os.set_blocking(fd, False)
        with suppress(OSError):
            while not self.stopping and self.carried[TO_DEVICE] < (self.unplug_after or np.inf):
                readable, writable, _ = select.select(ends, [fd for fd in ends if queued[fd]], [], 0.05)
                for fd in writable:
                    queued[fd] = queued[fd][os.write(fd, queued[fd]) :]
                for fd in readable:
                    direction = ends.index(fd)
                    queued[ends[1 - direction]] += self._damaged(direction, os.read(fd, 4096))
                    queued[self.master] += self.banner  # Once the host has opened the port and spoken.
                    self.banner = b""
        os.close(self.master)

    def _damaged(self, direction, data):
        start = self.carried[direction]
        self.carried[direction] += len(data)
        for way, place in sorted(self.faults, reverse=True):
            if way == direction and start <= place < self.carried[direction]:
                at = place - start
                data = data[:at] + DAMAGE[self.faults.pop((way, place))](data[at]) + data[at + 1 :]
        return data


@contextmanager
def wired(device_fd, **damage):
    wire = Wire(device_fd, **damage)
    thread = threading.Thread(target=wire.relay)
    thread.start()
    try:
        yield wire
    finally:
        wire.stopping = True
        thread.join()
        os.close(wire.slave)


@contextmanager
def serving(serve, **damage):
    """Runs `serve(stream)` at the far end of a wire, until that is taken away."""
    near, far = socket.socketpair()

    def run():
        with suppress(EOFError, OSError), far, far.makefile("rwb", buffering=0) as stream:
            serve(stream)

    thread = threading.Thread(target=run)
    thread.start()
    try:
        with near, wired(near.fileno(), **damage) as wire:
            yield wire
    finally:
        thread.join()


def mute(stream):
    while stream.read(4096):
        pass


def babbling(stream):
    while stream.read(4096):
        stream.write(b"U-Boot> ?\r\n")


def echoing(stream):
    while data := stream.read(4096):
        stream.write(data)

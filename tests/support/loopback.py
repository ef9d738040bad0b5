"""Runs a program in a network namespace of its own, from which it can reach only chosen ports of this loopback."""

import fcntl
import os
import signal
import socket
import struct
import subprocess
import sys
import threading
from contextlib import suppress

_SET_INTERFACE_FLAGS, _UP = 0x8914, 0x1


def can_isolate():
    with suppress(OSError):
        return subprocess.run(["unshare", "-rn", "true"], capture_output=True).returncode == 0
    return False


def run_isolated(command, ports, *, timeout, **options):
    """The namespace's listeners are handed out to this process, which relays each connection to the real port."""
    ours, theirs = socket.socketpair()
    inside = [sys.executable, "-I", __file__, str(theirs.fileno()), ",".join(map(str, ports))]
    streams = {"stdin": subprocess.DEVNULL, "stdout": subprocess.PIPE, "stderr": subprocess.STDOUT, "text": True}
    with ours, theirs:
        process = subprocess.Popen(
            ["unshare", "-rn", *inside, *command], pass_fds=[theirs.fileno()], process_group=0, **streams, **options
        )
        theirs.close()
        listeners = [socket.socket(fileno=descriptor) for descriptor in socket.recv_fds(ours, 1, len(ports))[1]]
    for listener in listeners:
        threading.Thread(target=_relay, args=(listener,), daemon=True).start()
    try:
        output, _ = process.communicate(timeout=timeout)
    finally:
        with suppress(ProcessLookupError):
            os.killpg(process.pid, signal.SIGKILL)
        process.wait()
        for listener in listeners:
            listener.shutdown(socket.SHUT_RDWR)
    return subprocess.CompletedProcess(command, process.returncode, output)


def _relay(listener):
    with listener, suppress(OSError):
        while True:
            near, far = listener.accept()[0], socket.create_connection(listener.getsockname())
            for pair in ((near, far), (far, near)):
                threading.Thread(target=_copy, args=[end.dup() for end in pair], daemon=True).start()
            near.close()
            far.close()


def _copy(source, sink):
    with source, sink, suppress(OSError):
        while data := source.recv(65536):
            sink.sendall(data)
        sink.shutdown(socket.SHUT_WR)


def _enter(descriptor, ports, *command):
    with socket.socket(fileno=int(descriptor)) as channel, socket.socket() as control:
        fcntl.ioctl(control, _SET_INTERFACE_FLAGS, struct.pack("16sH22x", b"lo", _UP))
        listeners = [socket.create_server(("127.0.0.1", int(port))) for port in ports.split(",")]
        socket.send_fds(channel, [b"."], [listener.fileno() for listener in listeners])
    os.execv(command[0], command)


if __name__ == "__main__":
    _enter(*sys.argv[1:])

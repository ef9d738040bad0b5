"""What a coding agent runs for each event: it passes the event to the resident process, which it starts if need be.

It runs twice for every call, so it is started as a script with `-I -S`, and imports next to nothing.
Usage: client.py FOLDER CLIENT [before]
"""

import _socket
import os
import sys
import time

DEADLINE_SECONDS = 50.0
"""Within the timeout in the agent's settings, since a hook that times out lets the call run."""
BLOCK = 2


def ask(request: bytes, deadline: float) -> bytes:
    """The socket's name is relative, because its whole path may be too long for one."""
    connection = _socket.socket(_socket.AF_UNIX)
    try:
        connection.settimeout(max(deadline - time.monotonic(), 0.001))
        connection.connect("socket")
        connection.sendall(request)
        connection.shutdown(_socket.SHUT_WR)
        return b"".join(iter(lambda: connection.recv(65536), b""))
    finally:
        connection.close()


def start_resident() -> int:
    # With no stream of the hook's, or the agent would wait for it to end.
    streams = [
        (os.POSIX_SPAWN_OPEN, 0, os.devnull, os.O_RDONLY, 0),
        (os.POSIX_SPAWN_OPEN, 1, "log", os.O_WRONLY | os.O_CREAT | os.O_APPEND, 0o600),
        (os.POSIX_SPAWN_DUP2, 1, 2),
    ]
    command = [sys.executable, "-E", "-P", "-m", "checkrein.hooks.resident"]
    return os.posix_spawn(sys.executable, command, os.environ, file_actions=streams)


def answer_to(request: bytes) -> bytes:
    deadline, started, failures = time.monotonic() + DEADLINE_SECONDS, 0, 0
    while time.monotonic() < deadline:
        try:
            if answer := ask(request, deadline):
                return answer
        except (FileNotFoundError, ConnectionError, BlockingIOError):
            pass
        ended, status = os.waitpid(started, os.WNOHANG) if started else (1, 0)
        if (failures := failures + bool(status)) > 1:
            raise OSError("its resident process keeps failing")
        if ended:  # One that finds another already running ends at once, and well.
            started = start_resident()
        time.sleep(0.05)
    raise TimeoutError("timed out")


def main(folder: str, client: str, when: str = "") -> int:
    try:
        request = b"%s %d\n%s" % (client.encode(), os.getppid(), sys.stdin.buffer.read())
        os.chdir(folder)
        status, output, reason = answer_to(request).split(b"\0", 2)
    except Exception as error:  # Any other way to fail would let the call run.
        blocks = when == "before" and not os.access("allow-on-failure", os.F_OK)
        sys.stderr.write(
            f"Checkrein can't check this call{', so it is blocked' if blocks else ''}: {error}. Tell a person to see "
            f"{folder}/log and to run `checkrein hooks stop`, or `checkrein hooks uninstall` to go on without it.\n"
        )
        return BLOCK if blocks else 0
    sys.stdout.buffer.write(output)
    sys.stderr.buffer.write(reason)
    return int(status)


if __name__ == "__main__":
    sys.exit(main(*sys.argv[1:]))

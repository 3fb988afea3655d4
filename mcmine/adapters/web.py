"""Running a web application under uvicorn: Mine Hunter's agent server, or the explorer."""

import socket

import uvicorn
from fastapi import FastAPI

from mcmine.support.errors import McmineError

# A user may pause the sandbox between two moves, and its client does not resend.
_KEEP_ALIVE_SECONDS = 3600
_SHUTDOWN_SECONDS = 5


def bind(host: str, port: int) -> socket.socket:
    """Take the port without listening: a clash shows at once, and clients wait for warmth."""
    try:
        family, kind, protocol, _, address = socket.getaddrinfo(
            host, port, type=socket.SOCK_STREAM, proto=socket.IPPROTO_TCP
        )[0]
        listener = socket.socket(family, kind, protocol)
        try:
            listener.setsockopt(socket.SOL_SOCKET, socket.SO_REUSEADDR, 1)
            listener.bind(address)
        except OSError:
            listener.close()
            raise
    except (OSError, UnicodeError) as error:
        raise McmineError(f"cannot listen on {host} port {port}: {error}") from error
    return listener


def url_of(listener: socket.socket) -> str:
    host, port = listener.getsockname()[:2]
    return f"http://[{host}]:{port}" if ":" in host else f"http://{host}:{port}"


def make_server(app: FastAPI) -> uvicorn.Server:
    """A server to `run([listener])`. It leaves the process's logging as it is."""
    config = uvicorn.Config(
        app,
        log_config=None,
        access_log=False,
        ws="none",
        timeout_keep_alive=_KEEP_ALIVE_SECONDS,
        timeout_graceful_shutdown=_SHUTDOWN_SECONDS,
    )
    return uvicorn.Server(config)

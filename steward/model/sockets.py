"""The listening socket of the web application and of the Prefect server."""

import socket

LOOPBACK = "127.0.0.1"


def listen_on_loopback(port: int) -> socket.socket:
    """Listen on `port`, or on any free port if it is 0."""
    listener = socket.create_server((LOOPBACK, port))
    # Connections inherit this. Without it, each response's body waits 40 ms for the acknowledgement of its headers.
    listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, True)
    return listener

"""Binds the loopback address and serves the application."""

import uvicorn

from steward.api import Archive
from steward.model.errors import BadInput
from steward.model.sockets import listen_on_loopback
from steward.web.application import Application


class WebServer:
    """Listens from its construction, on any free port if `port` is 0. Connections are answered during `run`."""

    def __init__(self, archive: Archive, port: int = 0, protected: bool = False) -> None:
        try:
            self._socket = listen_on_loopback(port)
        except OSError as error:
            raise BadInput(f"Cannot listen on port {port}: {error.strerror}. Give another --port, or none.") from None
        self.application = Application(archive, self._socket.getsockname()[1], protected)
        # An access log would hold the token and the search terms.
        config = uvicorn.Config(
            self.application, log_config=None, access_log=False, lifespan="off", ws="none", proxy_headers=False
        )
        self._server = uvicorn.Server(config)

    def run(self) -> None:
        """Serve until `stop`, SIGINT or SIGTERM. A request in progress is finished first."""
        with self._socket:
            self._server.run([self._socket])

    def stop(self) -> None:
        self._server.should_exit = True

"""`ui`: the web application."""

import threading
import webbrowser
from contextlib import suppress

import click

from steward.cli.command import command, get_archive, get_global_option, protected_option
from steward.cli.output import Result, Styled, print_result
lazy from steward.web.server import WebServer


@command("ui", "ui --protected --no-browser")
@click.option("--port", default=0, type=click.IntRange(0, 65535), help="The port on 127.0.0.1 (default: any free one).")
@click.option("--no-browser", is_flag=True, help="Only print the address.")
@protected_option
def ui(port: int, no_browser: bool, protected: bool) -> None:
    """Read the archive and take decisions in your browser.

    Only this machine can connect, and only with the address that is printed. Ctrl-C stops it.
    """
    archive = get_archive()
    archive.view("health", {})  # Updates the index, and reports an unusable home here and not in the browser.
    server = WebServer(archive, port, protected)
    lines = [Styled(f"The archive is at {server.application.url}", "green", bold=True)]
    lines += [Styled("It shows protected material.", "yellow")] * protected
    print_result(Result({"url": server.application.url}, [*lines, "Ctrl-C stops it."]), get_global_option("json"))
    if not no_browser:  # Opening a terminal browser blocks until it exits.
        threading.Thread(target=webbrowser.open, args=[server.application.launch_url], daemon=True).start()
    with suppress(KeyboardInterrupt):
        server.run()

"""What every command shares: the global options, usage examples, the archive, and the reporting of errors."""

import inspect
import sys
import time
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any
lazy import logging

import click

from steward.cli.output import Result, Styled, format_findings, print_line, print_result
from steward.model.errors import Blocked, StewardError
from steward.model.findings import Finding
lazy from steward.api import Archive

# Operations check access themselves, and their messages name the fix.
PATH = click.Path(path_type=Path, readable=False)
version_option = click.option("--version", type=int, help="An earlier version.")
protected_option = click.option("--protected", is_flag=True, help="Include protected items.")


def create_global_options() -> list[click.Parameter]:
    """Create the options that may stand before or after a command's name. Their values go to `Context.meta`."""

    def store_value(context: click.Context, parameter: click.Parameter, value: object) -> None:
        if value:
            context.meta[f"steward.{parameter.name}"] = value

    def create_option(name: str, help: str, **attributes: Any) -> click.Option:
        return click.Option([name], help=help, expose_value=False, callback=store_value, **attributes)

    return [
        create_option("--home", "The archive (default: STEWARD_HOME, else your data directory).", type=click.Path()),
        create_option("--json", "Print one JSON value.", is_flag=True),
        create_option("--verbose", "Log ids, counts and durations to stderr.", is_flag=True),
    ]


def get_global_option(name: str) -> Any:
    return click.get_current_context().meta.get(f"steward.{name}")


def get_archive() -> Archive:
    return Archive(get_global_option("home"))


class _Command(click.Command):
    """Prints the `Result` that its callback returns, or its error, and exits with the matching status."""

    def invoke(self, ctx: click.Context) -> None:
        start_time = time.perf_counter()
        if is_verbose := get_global_option("verbose"):
            # Only our own logger: a library's records may hold paths, URLs or text.
            handler, logger = logging.StreamHandler(), logging.getLogger("steward")
            handler.setFormatter(logging.Formatter("%(asctime)s %(name)s: %(message)s"))
            logger.addHandler(handler)
            logger.setLevel(logging.INFO)
        try:
            result = super().invoke(ctx)
        except StewardError as error:
            result = _report_error(str(error), error.findings if isinstance(error, Blocked) else [], error.exit_status)
        except OSError as error:
            result = _report_error(f"{error}. Correct that and run the command again.", [], 1)
        if result:
            print_result(result, get_global_option("json"))
            if is_verbose:
                seconds = time.perf_counter() - start_time
                logger.info("command=%s exit_status=%d seconds=%.3f", self.name, result.exit_status, seconds)
            sys.exit(result.exit_status)


def _report_error(message: str, findings: Sequence[Finding], exit_status: int) -> Result:
    for line in (Styled(f"steward: {message}", "red"), *format_findings(findings)):
        print_line(line, err=True)
    return Result({"error": message, "findings": findings}, (), exit_status)


def command(*examples: str, group: click.Group | None = None) -> Callable[[Callable[..., Any]], click.Command]:
    """Declare a command with the global options. Its name is the function's, less any trailing underscore.

    Each of `examples` is a command line for its help, without the leading `steward`.
    """

    def create_command(function: Callable[..., Any]) -> click.Command:
        name, help = function.__name__.rstrip("_"), _append_examples(function.__doc__ or "", examples)
        declared = (group or click).command(name, cls=_Command, help=help)(function)
        declared.params += create_global_options()
        return declared

    return create_command


def create_group(name: str, help: str, *examples: str) -> click.Group:
    return click.Group(name, help=_append_examples(help, examples))


def _append_examples(help: str, examples: Sequence[str]) -> str:
    return "\n".join([inspect.cleandoc(help), "", "\b", "Example:", *(f"  steward {line}" for line in examples)])

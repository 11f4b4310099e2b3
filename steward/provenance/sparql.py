"""Read-only SPARQL with a timeout and no network access.

The engine cannot be interrupted, so each query runs in a child process, which is `sparql_worker`.
"""

import json
import re
import signal
import subprocess
import sys
from collections.abc import Iterable
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from pyoxigraph import RdfFormat

from steward.model.errors import BadInput, StewardError
from steward.provenance.document import Document
from steward.provenance.rdf import PREFIXES, serialize_rdf

# The engine's parser is recursive, and overflows the stack at a few thousand levels.
MAX_QUERY_CHARACTERS = 8000
MAX_BRACKETS = 250
MAX_ROWS = 1_000_000
DEFAULT_TIMEOUT = 20
MAX_TIMEOUT = 86_400


@dataclass(frozen=True)
class QueryResult:
    """CONSTRUCT and DESCRIBE give rows of `subject`, `predicate` and `object`. Only ASK sets `boolean`."""

    variables: list[str]
    rows: list[dict[str, dict[str, Any]]]
    boolean: bool | None = None

    def as_json(self) -> dict[str, Any]:
        """Return the SPARQL 1.1 Query Results JSON Format."""
        if self.boolean is not None:
            return {"head": {}, "boolean": self.boolean}
        return {"head": {"vars": self.variables}, "results": {"bindings": self.rows}}


def run_query(
    sparql: str, documents: Iterable[Document], prefixes: dict[str, str], timeout: float | None
) -> QueryResult:
    """Evaluate `sparql` over `documents`. `timeout` excludes loading."""
    if len(sparql) > MAX_QUERY_CHARACTERS or len(re.findall(r"[({\[]|<<", sparql)) > MAX_BRACKETS:
        raise BadInput(f"The query exceeds {MAX_QUERY_CHARACTERS:,} characters or {MAX_BRACKETS} opening brackets.")
    timeout = DEFAULT_TIMEOUT if timeout is None else timeout
    if not 0 < timeout <= MAX_TIMEOUT:
        raise BadInput(f"--timeout is {timeout}; expected more than 0 and at most {MAX_TIMEOUT:,} seconds.")
    request = {"sparql": sparql, "prefixes": PREFIXES | prefixes, "timeout": timeout, "max_rows": MAX_ROWS}
    command = [sys.executable, "-P", str(Path(__file__).with_name("sparql_worker.py")), json.dumps(request)]
    with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, stderr=subprocess.DEVNULL) as worker:
        assert worker.stdin
        try:
            with suppress(BrokenPipeError):  # The worker rejects an invalid query before it reads any triple.
                for document in documents:
                    worker.stdin.write(serialize_rdf(document, RdfFormat.N_TRIPLES))
            output, _ = worker.communicate()
        finally:
            worker.kill()
    if worker.returncode == -signal.SIGALRM:
        raise BadInput(f"The query exceeded its time limit of {timeout:g} s. Narrow it, or raise --timeout.")
    if worker.returncode:
        raise StewardError(f"The query engine exited with status {worker.returncode}. Narrow the query.")
    if "error" in (response := json.loads(output)):
        raise BadInput(response["error"])
    return QueryResult(**response)

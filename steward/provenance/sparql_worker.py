"""Evaluates one query. The request is JSON in argv[1], the graph is N-Triples on stdin, and the response is JSON."""

import json
import re
import signal
import sys
from itertools import islice
from typing import Any

from pyoxigraph import BlankNode, Literal, NamedNode, QueryBoolean, QuerySolutions, RdfFormat, Store

_TRIPLE_VARIABLES = ["subject", "predicate", "object"]
# Each letter of a keyword may be written as a Unicode escape.
_LETTERS = [rf"(?:{letter}|\\u[0+]+(?:{ord(letter.upper()):x}|{ord(letter):x}))" for letter in "service"]
_SERVICE = re.compile("({}{}{}){}({}{}{})".format(*_LETTERS), re.IGNORECASE)
_SERVICE_CLAUSE = re.compile(rf"{_SERVICE.pattern}(\s*silent)?", re.IGNORECASE)


def evaluate_query(sparql: str, prefixes: dict[str, str], timeout: float, max_rows: int) -> dict[str, Any]:
    """SIGALRM ends the process after `timeout` seconds, even if its parent has died."""
    signal.signal(signal.SIGALRM, signal.SIG_DFL)
    signal.setitimer(signal.ITIMER_REAL, timeout)
    if error := _validate_query(sparql, prefixes):
        return {"error": error}
    remaining, _ = signal.setitimer(signal.ITIMER_REAL, 0)
    store = Store()
    store.load(sys.stdin.buffer, RdfFormat.N_TRIPLES, lenient=True)
    signal.setitimer(signal.ITIMER_REAL, remaining)
    result = store.query(sparql, prefixes=prefixes)
    if isinstance(result, QueryBoolean):
        return {"variables": [], "rows": [], "boolean": bool(result)}
    variables = [v.value for v in result.variables] if isinstance(result, QuerySolutions) else _TRIPLE_VARIABLES
    if len(solutions := list(islice(result, max_rows + 1))) > max_rows:
        return {"error": f"The query has more than {max_rows:,} results. Narrow it, or add a LIMIT."}
    signal.setitimer(signal.ITIMER_REAL, 0)
    return {"variables": variables, "rows": [_encode_row(variables, solution) for solution in solutions]}


def _validate_query(sparql: str, prefixes: dict[str, str]) -> str | None:
    """Return an error message for an update, a syntax error or a SERVICE clause.

    The engine cannot disable SERVICE and exposes no parse tree, so its own parser is the test: with one letter of each
    "service" changed, a string, IRI, variable or comment still parses, and the keyword does not.
    """
    if not (error := _find_syntax_error(_SERVICE.sub(r"\1q\2", sparql), prefixes)):
        return None
    # GRAPH has the grammar of SERVICE, so this distinguishes the keyword from a syntax error elsewhere.
    if _SERVICE.search(sparql) and not _find_syntax_error(_SERVICE_CLAUSE.sub("GRAPH", sparql), prefixes):
        return "SERVICE is refused, because a query may not access the network. Remove that clause."
    return f"Expected a SELECT, ASK, CONSTRUCT or DESCRIBE query; updates are refused: {error}"


def _find_syntax_error(sparql: str, prefixes: dict[str, str]) -> str | None:
    try:
        Store().query(sparql, prefixes=prefixes)
    except (SyntaxError, RuntimeError, UnicodeError) as error:
        return " ".join(str(error).split())[:160]
    return None


def _encode_row(variables: list[str], terms: Any) -> dict[str, Any]:
    return {name: _encode_term(term) for name, term in zip(variables, terms, strict=True) if term is not None}


def _encode_term(term: Any) -> dict[str, Any]:
    if isinstance(term, NamedNode | BlankNode):
        return {"type": "uri" if isinstance(term, NamedNode) else "bnode", "value": term.value}
    if not isinstance(term, Literal):
        return {"type": "triple", "value": _encode_row(_TRIPLE_VARIABLES, term)}
    literal = {"type": "literal", "value": term.value}
    if term.language:
        return literal | {"xml:lang": term.language}
    return literal if term.datatype == Literal("").datatype else literal | {"datatype": term.datatype.value}


if __name__ == "__main__":
    sys.stdout.write(json.dumps(evaluate_query(**json.loads(sys.argv[1]))))

"""Search: the items that a query names by id or by location, else the results of `recall`."""

import re
from collections.abc import Sequence

from steward.index.listings import list_identified_items, list_located_items
from steward.operations.recall import recall_passages
from steward.operations.views.context import View, ViewContext, create_reference, drop_empty, paginate_rows

_RESULTS_PER_PAGE, _SNIPPET_LENGTH = 20, 200
_LOCATION = re.compile(r"(?:\./)?(.+\.\w+):(\d{1,9})", re.ASCII)
_ITEM_ID = re.compile(r"[A-Za-z]{1,4}-?\d{1,6}|[a-z]{1,2}-[0-9a-f]{8}")


def build_search_view(context: ViewContext, query: str, page: str = "1") -> View:
    query = query.strip()

    def list_results(limit: int, offset: int) -> Sequence[View]:
        if named := _list_named_items(context, query, limit + offset):
            return named[offset:]
        results = recall_passages(context.catalog.home, query, None, None, limit + offset, None, None)
        return [
            create_reference(r.episode, r.kind, (r.id or "").partition(":")[2], r.snippet or "", r.file, r.line)
            | drop_empty({"superseded_by": r.superseded_by})
            for r in results[offset:]
        ]

    def add_title(result: View) -> View:
        return result | {"title": context.describe_episode(context.catalog.get_episode(result["episode"]))["title"]}

    return paginate_rows(page, list_results if query else lambda limit, offset: [], add_title, _RESULTS_PER_PAGE)


def _list_named_items(context: ViewContext, query: str, limit: int) -> list[View]:
    catalog, (name, _, item_id) = context.catalog, query.partition(":")
    if item_id and (row := catalog.find_episode(name)) and not row["withdrawn"]:
        return [
            create_reference(row["id"], kind, own_id, item.headline, *item.position)
            for (kind, own_id), (item, _) in context.load_items(row["id"]).items()
            if own_id.casefold() == item_id.casefold()
        ]
    if location := _LOCATION.fullmatch(query):
        rows = list_located_items(catalog, location[1], int(location[2]), limit)
    else:
        rows = list_identified_items(catalog, query, limit) if _ITEM_ID.fullmatch(query) else []
    return [
        create_reference(episode, kind, item or "", text[:_SNIPPET_LENGTH], file, line)
        for episode, kind, item, text, file, line in rows
    ]

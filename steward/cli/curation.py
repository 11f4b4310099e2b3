"""`entity`, `link` and `correct`."""

from collections.abc import Iterator
from typing import Any

import click

from steward import api
from steward.cli.command import command, get_archive
from steward.cli.output import Result

MAX_LISTED_MENTIONS = 10

_DECISION_HINT = "Decide each with `steward link ITEM replaces|settles|confirms|distinct|same-as OTHER --by NAME`."
_world_option = click.option("--world", help="Only this world.")
_as_of_option = click.option("--as-of", metavar="EPISODE", help="The state after this episode, along its ancestry.")


@command("entity Sefa", 'entity "Sefa Orrun" --as-of inwe-village')
@click.argument("name", nargs=-1, required=True)
@_world_option
@_as_of_option
def entity(name: tuple[str, ...], **options: Any) -> Result:
    """Print a character, a setting or an object, with its history."""
    profile = get_archive().entity(" ".join(name), **options)
    return Result(profile, _format_profile(profile))


def _format_profile(profile: api.EntityProfile) -> Iterator[str]:
    yield f"{profile.name}  {profile.kind}, {profile.id}" + f"  (also {', '.join(profile.aliases)})" * bool(
        profile.aliases
    )
    current = [value for values in profile.attributes.values() for value in values]
    for heading, values in (("Now", current), ("Earlier", [value for value in profile.history if value.until])):
        yield from [heading] * bool(values)
        for value in values:
            until = f", until {value.until}" if value.until else ""
            yield f"  {value.attribute:12} {value.value}  ({value.episode}, {value.file}:{value.line}{until})"
    if profile.mentions:
        newest = profile.mentions[-MAX_LISTED_MENTIONS:]
        yield f"Mentions, the last {len(newest)} of {len(profile.mentions):,}"
        yield from (f"  {mention.episode}, {mention.file}:{mention.line}" for mention in newest)


@command("link --pending", "link inwe-flood:F3 replaces inwe-village:F2 --by Ada")
@click.argument("arguments", metavar="[ITEM replaces|settles|confirms|distinct|same-as OTHER]", nargs=-1)
@click.option("--by", metavar="NAME", help="Who decides.")
@click.option("--pending", is_flag=True, help="List the possible conflicts and the proposed links.")
@_world_option
@_as_of_option
def link(arguments: tuple[str, ...], by: str | None, pending: bool, world: str | None, as_of: str | None) -> Result:
    """Record how two items relate, or list what awaits a decision."""
    if pending and not arguments:
        proposals = get_archive().proposals(world=world, as_of=as_of)
        lines = [line for each in proposals for line in _format_relation(each)]
        return Result(proposals, [*lines, _DECISION_HINT] if lines else ["Nothing is pending."])
    if pending or as_of or len(arguments) != 3 or not by:
        raise click.UsageError("Give ITEM RELATION OTHER --by NAME, or else --pending.")
    recorded = get_archive().link(*arguments, by=by, world=world)
    return Result(recorded, _format_relation(recorded))


def _format_relation(relation: api.ItemRelation) -> list[str]:
    suffix = f"  (recorded by {relation.by})" if relation.by else "?"
    return [
        f"{relation.item} {relation.relation} {relation.other}{suffix}",
        f"  {relation.text}",
        f"  {relation.other_text}",
    ]


@command(
    'correct inwe-village:F2 --text "The Stair has ninety steps." --by Ada',
    "correct inwe-village:F2 --retract --by Ada",
)
@click.argument("item")
@click.option("--text", help="The new wording. For an entity, its description.")
@click.option("--retract", is_flag=True, help="Remove the item from the world's state.")
@click.option("--by", metavar="NAME", required=True, help="Who decides.")
def correct(item: str, **options: Any) -> Result:
    """Amend or retract a remembered item. No bag changes."""
    result = get_archive().correct(item, **options)
    return Result(
        result, [f"Retracted {result.item}." if result.retracted else f"{result.item} now reads: {result.text}"]
    )

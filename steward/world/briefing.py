"""The briefing for a world's next session, and its Markdown form."""

from dataclasses import dataclass, field

from steward.model.values import escape_markdown

# The heading of each list, in display order.
SECTIONS = {
    "boundaries": "Boundaries and consent",
    "premise": "Premise",
    "style": "Style",
    "recap": "Recap",
    "characters": "Characters",
    "promises": "Open promises",
    "commissions": "Open commissions",
    "rules": "Rules",
    "facts": "Facts",
    "timeline": "Timeline",
    "conflicts": "Possible conflicts",
    "contradictions": "Unresolved contradictions",
    "settings": "Settings",
    "objects": "Objects",
    "themes": "Themes",
    "notes": "Notes",
}


@dataclass(frozen=True)
class BriefingEntry:
    """One entry of a briefing. `id` is `<episode>:<id>`, which a sequel cites.

    An entity's `text` has its description on the first line, and each part of its state on another.
    """

    id: str
    text: str
    episode: str
    file: str | None = None
    line: int | None = None
    name: str | None = None
    status: str | None = None
    aliases: list[str] | None = None
    # The id of the other item of a conflict or a proposal.
    other: str | None = None

    def as_json(self) -> dict[str, object]:
        return {key: value for key, value in vars(self).items() if value is not None}

    def format_bullet(self) -> str:
        first, *rest = map(escape_markdown, self.text.split("\n") if self.name else [self.text])
        return "\n".join([f"- {first} (`{self.id.replace('`', '')}`)", *(f"  - {line}" for line in rest)])


@dataclass
class Briefing:
    world: str
    episodes: list[str]
    boundaries: list[BriefingEntry] = field(default_factory=list)
    premise: list[BriefingEntry] = field(default_factory=list)
    style: list[BriefingEntry] = field(default_factory=list)
    recap: list[BriefingEntry] = field(default_factory=list)
    characters: list[BriefingEntry] = field(default_factory=list)
    promises: list[BriefingEntry] = field(default_factory=list)
    commissions: list[BriefingEntry] = field(default_factory=list)
    rules: list[BriefingEntry] = field(default_factory=list)
    facts: list[BriefingEntry] = field(default_factory=list)
    timeline: list[BriefingEntry] = field(default_factory=list)
    conflicts: list[BriefingEntry] = field(default_factory=list)
    contradictions: list[BriefingEntry] = field(default_factory=list)
    settings: list[BriefingEntry] = field(default_factory=list)
    objects: list[BriefingEntry] = field(default_factory=list)
    themes: list[BriefingEntry] = field(default_factory=list)
    notes: list[BriefingEntry] = field(default_factory=list)
    # The number of entries of each list that exceeded the word limit. `details` counts shortened characters.
    omitted: dict[str, int] = field(default_factory=dict)

    # Not a field. Where no limit was given, the lists are complete and this has the bounded Markdown.
    bounded_markdown = ""

    def markdown(self) -> str:
        if self.bounded_markdown:
            return self.bounded_markdown
        lines = [
            f"# The world of {escape_markdown(self.world)}\n",
            f"As it stands after {'..., ' * (len(self.episodes) > 5)}{', '.join(self.episodes[-5:])}.",
            'In your ledger, write "Replaces ID" to change a fact and "Settles ID" to pay off a promise. '
            "Ask a person about anything withheld.",
        ]
        for name, heading in SECTIONS.items():
            if entries := getattr(self, name):
                lines += [f"\n## {heading}\n", *map(BriefingEntry.format_bullet, entries)]
        if self.omitted:
            lines.append(f"\nLeft out to fit: {', '.join(f'{name} {count}' for name, count in self.omitted.items())}.")
        return "\n".join(lines) + "\n"

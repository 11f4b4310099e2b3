// The pages of a world: its lists, and one entity over time.

const WORLD_TABS = ["episode", "character", "setting", "object", "fact", "event", "promise", "commission"];
// These share the tab "Bible".
const BIBLE_KINDS = ["rule", "premise", "theme", "style", "boundary", "contradiction", "flag"];
const OPEN_KINDS = ["promise", "commission", "contradiction", "flag"];
const ATTRIBUTE_LABELS = new Map(Object.entries({ holder: "Held by", unaware: "Does not know", other: "Also" }));

const getAttributeLabel = (attribute) => ATTRIBUTE_LABELS.get(attribute) ?? capitalize(attribute);

function renderEpisodeRow(episode) {
  return h(
    "li",
    h("p.headline", renderEpisodeLink(episode.id, episode.title), " ", renderBadge(episode.provisional && "provisional"), renderBadge(episode.problem && "damaged")),
    episode.parent && h("p.ending", "Follows ", renderEpisodeLink(episode.parent), episode.takes && `, and takes up the commission ${episode.takes}`),
    renderMeta(episode.id, episode.opened && `opened ${formatDate(episode.opened)}`, formatCount(episode.version, "version")),
  );
}

function renderWorldRow(row, world) {
  if (row.entity) {
    return h(
      "li",
      h("p.headline", renderLink("entity", { world, entity: row.entity }, renderUserText(row.text))),
      row.note && h("p", { dir: "auto" }, row.note),
      renderMeta(["Last described in ", renderEpisodeLink(row.episode)]),
    );
  }
  return renderItemRow(
    row,
    null,
    row.rationale && h("p", { dir: "auto" }, row.rationale),
    row.taken_up_by && h("p.ending", "Taken up by ", renderEpisodeLink(row.taken_up_by)),
    row.claimed_by && h("p.ending", `Claimed by ${row.claimed_by} until ${formatTime(row.claimed_until)}`),
    row.kind === "commission" && row.state === "open" && h("p.meta", "To begin it: ", h("code", `steward start ${formatName(row)} DIRECTORY`)),
  );
}

function renderWorldTabs(world, kind) {
  const createTab = (each) => [getKindHeading(each), formatAddress("world", { world, kind: each }), each === kind];
  if (!hasWorlds()) return renderTabs("World", ["episode", "promise", "commission"].map(createTab));
  const isBible = BIBLE_KINDS.includes(kind);
  return [
    renderTabs("World", [...WORLD_TABS.map(createTab), ["Bible", formatAddress("world", { world, kind: "rule" }), isBible]]),
    isBible && renderTabs("Bible", BIBLE_KINDS.map(createTab), "nav.filters"),
  ];
}

PAGES.set("world", async ({ world = "", kind = "episode", scope = "current", page = "1" }) => {
  const view = await loadView("world", { world, kind, scope, page });
  const [current, past] = OPEN_KINDS.includes(kind) ? ["Open", kind === "commission" ? "Taken up" : "Settled"] : ["Current", "Replaced"];
  const labels = { current, past };
  const scopes = view.scopes.map((each) => [labels[each], formatAddress("world", { world, kind, scope: each }), each === scope]);
  const renderRow = kind === "episode" ? renderEpisodeRow : (row) => renderWorldRow(row, view.world);
  return [`${getKindHeading(kind)} of ${view.world}`, [
    renderHeading([hasWorlds() && renderLink("", {}, "Worlds")], ["The world of ", renderUserText(view.world)]),
    renderWorldTabs(view.world, kind),
    h("div.toolbar", h("h2", getKindHeading(kind)), scopes.length > 1 && renderTabs("State", scopes, "nav.filters")),
    view.rows.length
      ? h(kind === "event" ? "ol.rows.timeline" : "ul.rows", view.rows.map(renderRow))
      : renderEmpty(scopes.length > 1 ? `Nothing here is ${labels[scope].toLowerCase()}.` : "No episode records any."),
    renderPager(view, "world", { world, kind, scope }),
    IS_LIVE && kind === "episode" && renderSection("Download the world as one book", renderDownloadForm({ world: view.world })),
  ]];
});

function renderEntityEpisode(episode) {
  const renderValue = ({ value, until }) => [value, until && h("span.meta", ` (until ${until})`)];
  const groups = Map.groupBy(episode.values, ({ attribute }) => getAttributeLabel(attribute));
  const unlistedCount = episode.mention_count - episode.passages.length;
  return h(
    "li",
    h("h3", renderEpisodeLink(episode.id, episode.title)),
    renderMeta(formatDate(episode.opened), `named on ${formatCount(episode.mention_count, "line")} of the story`),
    renderFields(Array.from(groups, ([label, values]) => [label, values.map(renderValue)])),
    episode.passages.length > 0 && h("details", h("summary", unlistedCount ? "The first passages" : "The passages"),
      episode.passages.map((passage) => renderQuotation(episode.id, passage))),
  );
}

PAGES.set("entity", async ({ world = "", entity = "", page = "1" }) => {
  const view = await loadView("entity", { world, entity, page });
  const trail = [...renderWorldTrail(view.world), renderLink("world", { world, kind: view.kind }, getKindHeading(view.kind))];
  const attributes = view.attributes.map(([attribute, values]) => [getAttributeLabel(attribute), values]);
  return [view.name, [
    renderHeading(trail, renderUserText(view.name), renderMeta(
      view.aliases.length > 0 && `Also called ${view.aliases.join(", ")}`,
      ["Introduced as ", renderNodeLink(view.introduction, formatName(view.introduction))],
      renderLink("search", { query: view.name }, "Search for this name"),
    )),
    renderSection("Now", renderFields(attributes) || renderEmpty("Only the name is recorded.")),
    renderSection("Over time, latest first", h("ol.rows.timeline", view.rows.map(renderEntityEpisode))),
    renderPager(view, "entity", { world, entity }),
  ]];
});

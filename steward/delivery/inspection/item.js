// The page of one item or file: its passage, its causes and its effects.

// How a link reads from its cause's side.
const INVERSE_RELATIONS = new Map(Object.entries({
  "stated in": "states", "draws on": "drawn on by", "held in": "holds", "established in": "establishes",
  "reviewed in": "reviews", "revised in": "revises", "ruled on in": "rules on", "flagged in": "flags", by: "author of",
  "made from": "made into", "part of": "includes", follows: "followed by", "takes up": "taken up by", cites: "cited by",
  replaces: "replaced by", settles: "settled by", repeats: "repeated by",
}));

function renderNeighbor(view, relation, node) {
  const citation = formatCitation(node, view.id);
  return h(
    "li.neighbor",
    h("p.relation", `${capitalize(relation)} ${getKindLabel(node.kind).toLowerCase()} `, citation && h("span.citation", citation)),
    h("p", renderNodeLink(node), " ", renderBadges(node)),
  );
}

function renderNeighbors(view, id, heading, links, emptyText) {
  return h(
    "section.neighbors",
    { id },
    h("h2", heading, " ", links.length > 0 && h("span.count", links.length.toLocaleString("en"))),
    links.length ? renderList("ul", links, ([relation, node]) => renderNeighbor(view, relation, node), 8) : renderEmpty(emptyText),
  );
}

/** Return the neighbours of a node, with chapters first and its record file last, since its location names that. */
function listNeighbors(view, links = [], getLabel = (relation) => relation) {
  const getRank = ([, node]) => (node.kind === "chapter" ? 0 : node.kind === "file" ? 2 : 1);
  const unique = new Map(links.map(([relation, key]) => [key, [getLabel(relation), view.nodes[key]]]));
  return [...unique.values()].sort((a, b) => getRank(a) - getRank(b));
}

function renderImpact(view, node, impact, scope) {
  const isPartial = impact.searched_episodes < impact.episode_count;
  const unlistedCount = impact.reached_count - impact.reached.length;
  const renderRow = (reached) => h("li", h("p.headline", renderNodeLink(reached)), renderMeta(getKindLabel(reached.kind), formatCitation(reached, null)));
  return h(
    "section",
    { id: "impact" },
    h("h2", "Everything that it reached ", h("span.count", String(impact.reached_count))),
    isPartial && h("p.notice", `This covers ${impact.searched_episodes} of ${formatCount(impact.episode_count, "episode")}. `,
      IS_LIVE && scope !== "archive" && renderLink("item", { key: node.key, scope: "archive" }, "Trace it through the whole archive")),
    impact.reached.length ? renderList("ul.rows", impact.reached, renderRow) : renderEmpty("No item or chapter draws on it."),
    unlistedCount > 0 && h("p", renderMessage(`\`steward prov impact ${formatName(node)}\` lists ${unlistedCount} more.`)),
    impact.withheld_links > 0 && h("p.meta", `${formatCount(impact.withheld_links, "more link is", "more links are")} shown only with --protected.`),
    impact.delivery_count > 0 && h("p.meta", `${formatCount(impact.delivery_count, "bundle or post was", "bundles or posts were")} made of these episodes.`),
    IS_LIVE && h("p", "If its holders take back their consent: ", renderLink("remove", { source: formatName(node) }, "prepare a revocation"), "."),
  );
}

function renderFocus(view, node) {
  const chapter = view.chapters.find(({ file }) => file === node.passage?.file);
  const block = findBlock(chapter, node.passage?.line);
  return h(
    "section.card",
    { id: "focus" },
    h("p.relation", joinParts([getKindLabel(node.kind), formatCitation(node, null)]), " ", renderBadge(node.state), renderBadge(node.protected && "protected")),
    h("h1", { tabindex: "-1" }, renderNodeText(node)),
    renderMeta(node.version && `Version ${node.version}`, formatLocation(node)),
    node.withheld && h("p", renderMessage(`Its wording is protected. \`steward ${IS_LIVE ? "ui" : "inspect"} --protected\` shows it.`)),
    renderEnding(node),
    node.state === "retracted" && h("p.ending", "A person retracted this, so no sequel inherits it."),
    renderFields(node.fields ?? []),
    renderScores(node.scores),
    block && [h("h2.minor", "Closest passage, in ", renderUserText(chapter.title)), renderQuotation(view.id, node.passage, getTreeText(block[1]))],
    h("p.links",
      node.in_story && renderStoryLink(view.id, node, "Read this chapter"),
      node.entity && hasWorlds() && renderLink("entity", { world: view.world, entity: node.entity }, "See it over time")),
    IS_LIVE && node.correctable && renderCorrectionForm(node),
  );
}

PAGES.set("item", async ({ key = "", scope }) => {
  const view = await loadView("episode", { episode: key.split(":")[0] });
  const node = key.includes(":") && view.nodes[view.aliases[key] ?? key];
  if (!node) throw new PageError(`“${view.title}” has no item ${key}. A later version may have removed it.`);
  const impact = node.kind === "source" && await loadImpact(node.key, scope);
  const effects = listNeighbors(view, node.effects, (relation) => INVERSE_RELATIONS.get(relation) ?? relation);
  const tab = MEMORY_KINDS.includes(node.kind) ? "memory"
    : ["source", "decision", "flag", "boundary"].includes(node.kind) ? "sources"
    : ["evaluation", "revision"].includes(node.kind) ? "reviews" : "provenance";
  const trail = [...renderWorldTrail(view.world), renderEpisodeLink(view.id, view.title), renderLink(tab, { episode: view.id }, EPISODE_TABS[tab])];
  return [node.withheld ? formatName(node) : node.text, [
    h("nav.trail", { "aria-label": "You are in" }, joinParts(trail, " › ")),
    h("div.graph", { onkeydown: moveGraphFocus },
      renderFocus(view, node),
      renderNeighbors(view, "causes", "Comes from", listNeighbors(view, node.causes), "Nothing earlier is recorded."),
      renderNeighbors(view, "effects", "Leads to", effects, "Nothing depends on it.")),
    impact && renderImpact(view, node, impact, scope),
  ]];
});

/** Left and right move between the causes, the item and the effects. Up and down move within a list. */
function moveGraphFocus(event) {
  if (event.target.closest("form") || event.altKey || event.metaKey || event.ctrlKey || event.shiftKey) return;
  const columns = ["causes", "focus", "effects"].map((id) => document.getElementById(id));
  const listStops = (column) => [...(column?.querySelectorAll(column.id === "focus" ? "h1" : "a, button:not([hidden])") ?? [])];
  const columnIndex = columns.findIndex((column) => column.contains(event.target));
  const stops = listStops(columns[columnIndex]);
  const next = {
    ArrowLeft: listStops(columns[columnIndex - 1])[0],
    ArrowRight: listStops(columns[columnIndex + 1])[0],
    ArrowUp: stops[stops.indexOf(event.target) - 1],
    ArrowDown: columnIndex !== 1 && stops[stops.indexOf(event.target) + 1],
  }[event.key];
  if (!next) return;
  event.preventDefault();
  next.focus();
}

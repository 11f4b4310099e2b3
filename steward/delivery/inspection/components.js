// Parts that several pages share.

/** Each page is an async function from its address's parameters to its title and content. */
const PAGES = new Map();

// The singular and plural of each kind whose name is not its label.
const KIND_LABELS = new Map(Object.entries({
  event: ["Event", "Timeline"],
  setting: ["Place", "Places"],
  boundary: ["Boundary", "Boundaries"],
  premise: ["Premise", "Premise"],
  style: ["Style note", "Style"],
  evaluation: ["Review", "Reviews"],
  decision: ["Consent decision", "Consent decisions"],
  flag: ["Question of authority", "Questions of authority"],
  agent: ["Contributor", "Contributors"],
  "chapter-version": ["Chapter version", "Chapter versions"],
  sip: ["Submitted workspace"],
  aip: ["Archived package"],
  dip: ["Story bundle"],
}));
const TONES = new Map(Object.entries({
  good: ["fulfilled", "resolved", "acknowledged", "accept", "added", "passed", "up to date"],
  warn: ["open", "claimed", "revise", "changed", "provisional", "warning", "waiting", "behind", "protected"],
  bad: ["broken", "retracted", "removed", "blocker", "blocked", "failed", "damaged", "revoked"],
}).flatMap(([tone, words]) => words.map((word) => [word, tone])));

const getKindLabel = (kind) => KIND_LABELS.get(kind)?.[0] ?? capitalize(kind);
const getKindHeading = (kind) => KIND_LABELS.get(kind)?.[1] ?? `${capitalize(kind)}s`;
const formatName = (node) => `${node.episode}:${node.id}`;
const getField = (node, label) => node.fields?.find(([name]) => name === label)?.[1];

const renderBadge = (word) => word && h(`span.badge.${TONES.get(word) ?? "plain"}`, word);
const renderEmpty = (...content) => h("p.empty", content);
const renderSection = (heading, ...content) => h("section", h("h2", heading), content);
const renderMeta = (...parts) => parts.some(Boolean) && h("p.meta", joinParts(parts));
const renderUserText = (text) => h("bdi", text);

/** Render a message of the program, in which `backticks` enclose a command. */
const renderMessage = (text) => text.split("`").map((part, index) => (index % 2 ? h("code", part) : part));

function renderEpisodeLink(episode, text = episode) {
  return hasEpisode(episode) ? renderLink("episode", { episode }, renderUserText(text)) : renderUserText(text);
}

function renderNodeText(node) {
  if (node.withheld) return h("span.withheld", `${getKindLabel(node.kind)} withheld`);
  return [node.label && `${node.label}: `, renderUserText(node.text)];
}

/** Link to an item's page, or for a passage to the story. An episode that this file lacks gives plain text. */
function renderNodeLink(node, content = renderNodeText(node)) {
  if (!node.episode || !hasEpisode(node.episode)) return h("span", content);
  if (node.kind === "story") return renderStoryLink(node.episode, node, content);
  if (["title", "episode"].includes(node.kind)) return renderLink("episode", { episode: node.episode }, content);
  return renderLink("item", { key: node.key }, content);
}

const renderStoryLink = (episode, { file, line }, content) => renderLink("story", { episode, file, line }, content);

/** Return the id by which a sequel cites `node`, in full unless it is a generated id of the episode `current`. */
function formatCitation(node, current) {
  if (!node.episode || !node.id || ["file", "chapter", "episode", "session", "export", "sip", "aip", "dip"].includes(node.kind)) {
    return node.episode !== current && node.episode;
  }
  return node.episode !== current ? formatName(node) : !/[0-9a-f]{8}/.test(node.id) && node.id;
}

function renderEnding(node) {
  const later = node.ended_by;
  return later && h("p.ending", `${capitalize(node.state)} by `, renderNodeLink(later, formatName(later)), ": ", renderNodeText(later));
}

function renderBadges(node) {
  return [renderBadge(node.state !== "current" && node.state), renderBadge(IS_PROTECTED && node.protected && "protected")];
}

/** One row of a list of items. `current` is the episode whose page it is on, if any. */
function renderItemRow(node, current, ...extra) {
  return h(
    ["replaced", "retracted"].includes(node.state) ? "li.ended" : "li",
    h("p.headline", renderNodeLink(node), " ", renderBadges(node)),
    renderEnding(node),
    extra,
    renderMeta(formatCitation(node, current), formatLocation(node)),
  );
}

function renderFields(fields) {
  const renderValues = (values) => values.map((value) => h("dd", { dir: "auto" }, value));
  const rows = fields.filter(([, values]) => values?.length && values.every(Boolean));
  return rows.length > 0 && h("dl.fields", rows.map(([label, values]) => h("div", h("dt", label), renderValues(values))));
}

function renderScores(scores = {}) {
  const rows = Object.entries(scores).map(([name, score]) => {
    const bar = h(score < 0 ? "span.below" : "span");
    bar.style.width = `${Math.abs(score) * 50}%`;
    return h("li.score", name.replaceAll("_", " "), h("span.track", bar), h("b", String(score).replace("-", "−")));
  });
  return rows.length > 0 && h("ul.scores", { "aria-label": "Scores, from −1 to 1" }, rows);
}

function renderFindings(findings) {
  return renderList("ul.rows.findings", findings, (finding) =>
    h("li", h("p", renderBadge(finding.severity), " ", renderMessage(finding.message)), renderMeta(formatLocation(finding))));
}

function renderQuotation(episode, passage, content = passage.text) {
  const location = formatLocation(passage);
  const caption = episode ? renderStoryLink(episode, passage, `Read it in the story, at ${location}`) : location;
  return h("figure.passage", h("blockquote", { dir: "auto" }, content), h("figcaption", caption));
}

/** `tabs` has the label, the address and whether it is current, for each link. */
function renderTabs(label, tabs, selector = "nav.tabs") {
  const links = tabs.map(([text, href, isCurrent]) => h("a", { href, "aria-current": isCurrent && "page" }, text));
  return h(selector, { "aria-label": label }, links);
}

function renderPager(view, page, parameters) {
  const renderStep = (step, text) => renderLink(page, { ...parameters, page: view.page + step }, text);
  return (view.page > 1 || view.more) && h(
    "nav.pager",
    { "aria-label": "Pages" },
    view.page > 1 ? renderStep(-1, "← Previous") : h("span"),
    h("span.meta", `Page ${view.page}`),
    view.more ? renderStep(1, "Next →") : h("span"),
  );
}

function renderHeading(trail, title, ...content) {
  const links = trail.filter(Boolean);
  return h(
    "div.heading",
    links.length > 0 && h("nav.trail", { "aria-label": "You are in" }, joinParts(links, " › ")),
    h("h1", { tabindex: "-1" }, title),
    content,
  );
}

const renderWorldTrail = (world) => [hasWorlds() && renderLink("", {}, "Worlds"), renderLink("world", { world }, world)];

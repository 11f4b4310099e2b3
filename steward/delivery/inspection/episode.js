// The pages of an episode, except its story.

const EPISODE_TABS = { episode: "Overview", story: "Story", memory: "Memory", sources: "Sources", reviews: "Reviews", versions: "Versions", provenance: "Provenance" };
const MEMORY_KINDS = [
  "fact", "promise", "contradiction", "event", "character", "setting", "object", "rule", "premise", "theme", "style",
  "commission", "beat", "overview", "dynamic", "perspective", "storypoint", "storybeat",
];

const listNodes = (view, ...kinds) => Object.values(view.nodes).filter((n) => n.episode === view.id && kinds.includes(n.kind));

function renderEpisodeHeading(view, currentTab) {
  const tabs = Object.entries(EPISODE_TABS).map(([page, label]) => [label, formatAddress(page, { episode: view.id }), page === currentTab]);
  const meta = renderMeta(view.author && `By ${view.author}`, `opened ${formatDate(view.opened)}`, `archived version ${view.version}`, renderBadge(view.provisional && "provisional"));
  return [renderHeading(renderWorldTrail(view.world), renderUserText(view.title), meta), renderTabs("Episode", tabs)];
}

/** Register `page`, whose content is `renderContent(view, parameters)`, under the episode's tab `tab`. */
function addEpisodePage(page, renderContent, tab = page) {
  PAGES.set(page, async (parameters) => {
    const view = await loadView("episode", { episode: parameters.episode ?? "" });
    return [`${view.title}: ${EPISODE_TABS[tab]}`, [renderEpisodeHeading(view, tab), await renderContent(view, parameters)]];
  });
}

function renderNodeSection(view, kind, renderExtra = () => null, nodes = listNodes(view, kind), heading = getKindHeading(kind)) {
  return nodes.length > 0 && h(
    "section",
    { "data-kind": kind },
    h("h2", heading, " ", h("span.count", nodes.length.toLocaleString("en"))),
    renderList("ul.rows", nodes, (node) => renderItemRow(node, view.id, renderExtra(node))),
  );
}

function renderContents(view) {
  return renderList("ol.rows", view.chapters, (chapter) => h(
    "li",
    h("p.headline", renderStoryLink(view.id, chapter, renderUserText(chapter.title))),
    renderMeta(chapter.version && `Version ${chapter.version}`, formatCount(chapter.word_count, "word")),
  ));
}

addEpisodePage("episode", async (view) => {
  const renderRelative = (episode) => renderEpisodeLink(episode.id, episode.title);
  const listOpen = (kind) => listNodes(view, kind).filter(({ state }) => ["open", "claimed"].includes(state));
  return [
    ONLY_EPISODE && renderAuditAlert(await loadView("health")),
    view.purpose && h("p.lead", { dir: "auto" }, view.purpose),
    h("div.columns",
      h("div",
        renderSection("Chapters", view.chapters.length ? renderContents(view) : renderEmpty("This episode has no story text.")),
        renderNodeSection(view, "promise", undefined, listOpen("promise"), "Promises still open"),
        renderNodeSection(view, "commission", undefined, listOpen("commission"), "Commissions still open")),
      h("div",
        renderSection("In its world", renderFields([
          ["Episode id", [h("code", view.id)]],
          ["Follows", view.parent && [renderRelative(view.parent)]],
          ["Takes up", [view.takes]],
          ["Continued in", view.sequels.map(renderRelative)],
          ["Archived", [formatTime(view.archived)]],
        ])),
        IS_LIVE && view.chapters.length > 0 && renderSection("Download", renderDownloadForm({ episode: view.id }, view.version)),
        renderSection("Notes from the export", view.findings.length ? renderFindings(view.findings) : renderEmpty("The export had nothing to report.")))),
  ];
});

addEpisodePage("memory", (view, { kind: selected }) => {
  const kinds = MEMORY_KINDS.filter((kind) => listNodes(view, kind).length);
  const createTab = (kind) => [kind ? getKindHeading(kind) : "All", formatAddress("memory", { episode: view.id, kind }), kind === selected];
  const renderNote = (node) => (getField(node, "Description") ?? getField(node, "When"))?.map((text) => h("p", { dir: "auto" }, text));
  if (!kinds.length) return renderEmpty("This episode's records gave nothing to remember.");
  return [
    renderTabs("Kind", [undefined, ...kinds].map(createTab), "nav.filters"),
    (kinds.includes(selected) ? [selected] : kinds).map((kind) => renderNodeSection(view, kind, renderNote)),
  ];
});

addEpisodePage("sources", (view) => {
  const sections = ["source", "decision", "flag", "boundary"].map((kind) => renderNodeSection(view, kind, (node) => renderFields(node.fields ?? [])));
  return sections.some(Boolean) ? sections : renderEmpty("This episode records no source and no consent decision.");
});

addEpisodePage("reviews", (view) => {
  const renderDetails = (node) => [renderFields(node.fields ?? []), renderScores(node.scores)];
  const sections = ["evaluation", "revision"].map((kind) => renderNodeSection(view, kind, renderDetails));
  return sections.some(Boolean) ? sections : renderEmpty("This episode records no review and no revision.");
});

addEpisodePage("provenance", (view) => [
  h("p.lead", "Open anything here, or any item of the memory, to see what it comes from and what it led to."),
  h("div.columns",
    h("div", renderNodeSection(view, "chapter"), renderNodeSection(view, "file")),
    h("div",
      renderSection("From session to bundle", h("ol.rows.timeline", ["session", "sip", "export", "aip", "dip"].flatMap((kind) =>
        listNodes(view, kind).map((node) => h("li", h("p.headline", renderNodeLink(node)), renderMeta(getKindLabel(kind))))))),
      renderNodeSection(view, "agent"))),
]);

function renderVersion(episode, version) {
  const number = version.version;
  const itemChanges = Object.entries(version.items).filter(([, count]) => count).map(([change, count]) => `${formatCount(count, "item")} ${change}`);
  return h(
    "li",
    h("h3", `Version ${number} `, renderBadge(version.provisional && "provisional"), renderBadge(version.revoked && "revoked")),
    renderMeta(formatTime(version.at), `by ${version.actor}`, formatCount(version.word_count, "word")),
    number === 1 ? h("p", "The first export.") : [
      h("p", joinParts([`${formatCount(version.files.length, "file")} changed`, ...itemChanges], ", "), "."),
      h("p", renderLink("diff", { episode, old: number - 1, new: number }, `See what changed from version ${number - 1}`)),
    ],
  );
}

addEpisodePage("versions", async (view) => {
  const { versions } = await loadView("history", { episode: view.id });
  return [
    renderSection("Archived versions", renderList("ol.rows.timeline", versions, (version) => renderVersion(view.id, version))),
    IS_LIVE && renderSection("Withdraw this episode",
      h("p", "A withdrawal deletes every version from the archive and its replicas. You see what it removes first."),
      h("p", renderLink("remove", { episode: view.id }, "Prepare a withdrawal"))),
  ];
});

const renderEdit = (removed, added) => [removed && h("del", removed), " ", added && h("ins", added)];

addEpisodePage("diff", async (view, parameters) => {
  const diff = await loadView("diff", { episode: view.id, old: parameters.old ?? "", new: parameters.new ?? "" });
  const renderChapter = ({ file, change, edits }) => [
    h("h3", view.chapters.find((chapter) => chapter.file === file)?.title ?? file, " ", renderBadge(change)),
    renderList("ul.rows", edits, (edit) => h("li",
      h("p.prose", { dir: "auto" }, `… ${edit.before} `, renderEdit(edit.removed, edit.added), ` ${edit.after} …`),
      renderMeta(formatLocation({ file, line: edit.line })))),
  ];
  const renderItem = ({ kind, id, change, fields }) => h("li",
    h("p", h("b", `${getKindLabel(kind)} ${id} `), renderBadge(change)),
    renderFields(fields.map(([name, before, after]) => [capitalize(name.replace(/[A-Z]/g, (c) => ` ${c.toLowerCase()}`)), [renderEdit(before, after)]])));
  const renderFile = ({ path, change }) => h("li", h("p", h("code", path), " ", renderBadge(change)));
  return [
    h("p.lead", `What changed from version ${diff.old} to version ${diff.new}: `, h("del", "removed"), " and ", h("ins", "added"), " words."),
    renderSection("Story", diff.prose.length ? diff.prose.map(renderChapter) : renderEmpty("The story is unchanged.")),
    renderSection("Memory", diff.items.length ? renderList("ul.rows", diff.items, renderItem) : renderEmpty("The memory is unchanged.")),
    renderSection("Files", diff.files.length ? renderList("ul.rows", diff.files, renderFile) : renderEmpty("The files are unchanged.")),
  ];
}, "versions");

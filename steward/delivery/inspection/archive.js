// The pages of the whole archive: worlds, health and search.

function renderAuditSummary(audit) {
  if (!audit) return h("p", "This archive has never been audited.");
  const result = audit.ok ? "found no fault" : `found ${formatCount(audit.faults, "fault")}`;
  return h(
    "p.audit",
    renderBadge(audit.ok ? "passed" : "failed"),
    ` The last audit, on ${formatTime(audit.at)}, ${result} in ${formatCount(audit.bags, "archived version")}.`,
    !audit.ok && renderMessage(" Run `steward audit` to list the damage, and `steward audit --repair` to restore from a replica."),
  );
}

/** A failed audit is reported on the first page too, because nothing else there can be relied on. */
function renderAuditAlert(health) {
  return health.last_audit?.ok === false && h("div.notice.bad", renderAuditSummary(health.last_audit));
}

function renderWorldCard({ world, episode_count, latest }) {
  const renderShortcut = (kind, text) => renderLink("world", { world, kind }, text);
  return h(
    "li.card",
    h("h2", renderLink("world", { world }, renderUserText(world))),
    renderMeta(formatCount(episode_count, "episode"), `last export ${formatDate(latest.archived)}`),
    h("p", "Last exported: ", renderEpisodeLink(latest.id, latest.title)),
    h("p.links", renderShortcut("promise", "Open promises"), renderShortcut("character", "Characters"), renderShortcut("commission", "Commissions")),
  );
}

PAGES.set("", async ({ page = "1" }) => {
  if (ONLY_EPISODE) return PAGES.get("episode")({ episode: ONLY_EPISODE });
  const [view, health, inbox] = await Promise.all([
    loadView("archive", { page }),
    loadView("health"),
    IS_LIVE && loadView("waiting"),
  ]);
  const counts = [
    formatCount(health.episode_count, "episode"),
    formatCount(health.open_promises, "open promise"),
    formatCount(health.open_commissions, "open commission"),
  ];
  const waiting = inbox && `${inbox.more ? "More than " : ""}${formatCount(inbox.count, "decision waits", "decisions wait")} for you.`;
  return ["Worlds", [
    renderHeading([], "Worlds", renderMeta(...counts)),
    renderAuditAlert(health),
    inbox?.count > 0 && h("p.notice.warn", waiting, " ", renderLink("inbox", {}, "Open the inbox")),
    view.rows.length
      ? h("ul.cards", view.rows.map(renderWorldCard))
      : renderEmpty(renderMessage("The archive is empty. Run `steward export WORKSPACE` on a closed workspace.")),
    renderPager(view, "", {}),
  ]];
});

function renderReplica(replica) {
  const state = replica.error ? "failed" : replica.events_behind || replica.versions_behind ? "behind" : "up to date";
  const lag = `${formatCount(replica.versions_behind, "version")} and ${formatCount(replica.events_behind, "journal entry", "journal entries")} not copied yet`;
  return h(
    "li",
    h("p", h("code", replica.url), " ", renderBadge(state)),
    replica.error && h("p", renderMessage(replica.error)),
    renderMeta(replica.updated_at ? `Updated ${formatTime(replica.updated_at)}` : "No update is recorded", state !== "up to date" && lag),
  );
}

PAGES.set("health", async () => {
  const health = await loadView("health");
  const findings = health.findings.filter(({ id }) => !id.startsWith("no-replica"));
  const unlistedCount = health.finding_count - health.findings.length;
  const totals = [formatCount(health.episode_count, "episode"), formatCount(health.version_count, "version"), formatSize(health.bytes)];
  const summary = h("div", renderAuditSummary(health.last_audit));
  const auditForm = IS_LIVE && renderForm([renderActions(renderButton("Audit now"))], async () => {
    const report = await runAction("audit", {});
    setChildren(summary, renderAuditSummary((await loadView("health")).last_audit));
    return [h("p", report.ok ? "Every file is as it was archived." : "The audit found damage."), renderFindings(report.findings)];
  }, { isRepeatable: true });
  return ["Health", [
    renderHeading([], "Health", renderMeta(...totals, health.home && h("code", health.home))),
    renderSection("Audit", h("p.meta", "An audit reads every archived file and compares it with its checksum."), summary, auditForm),
    renderSection("Replicas", health.replicas.length
      ? h("ul.rows", health.replicas.map(renderReplica))
      : h("p.notice.warn", renderMessage("There is no second copy of this archive. Make one with `steward replicate DIRECTORY`."))),
    findings.length > 0 && renderSection("Warnings", renderFindings(findings),
      unlistedCount > 0 && h("p", renderMessage(`\`steward status\` lists ${unlistedCount} more.`))),
  ]];
});

function renderSearchResult(result) {
  return h(
    result.superseded_by ? "li.ended" : "li",
    h("p.headline", renderNodeLink(result)),
    result.superseded_by && h("p.ending", `Replaced or settled by ${result.superseded_by}`),
    renderMeta(getKindLabel(result.kind), renderUserText(result.title), formatCitation(result, result.episode), formatLocation(result)),
  );
}

PAGES.set("search", async ({ query = "", page = "1" }) => {
  const view = await loadView("search", { query, page });
  const hint = IS_LIVE ? "Ask a question, or give" : "Give words that are in the text,";
  return [`Search: ${query}`, [
    renderHeading([], ["Results for “", renderUserText(query), "”"]),
    view.rows.length
      ? h("ul.rows.results", view.rows.map(renderSearchResult))
      : renderEmpty(`Nothing matches. ${hint} an id such as F3, or a location such as continuity-ledger.md:9.`),
    renderPager(view, "search", { query }),
  ]];
});

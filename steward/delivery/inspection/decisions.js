// Everything that changes the archive. Only `steward ui` shows these forms and pages.

const DOWNLOAD_FORMATS = { epub: "EPUB", pdf: "PDF", docx: "Word", html: "HTML", md: "Markdown" };
const DOWNLOAD_AUDIENCES = { reader: "Reader bundle", collaborator: "Collaborator bundle" };
const CHOICE_LABELS = {
  replaces: { accept: "Yes, it replaces it", distinct: "No, both stand" },
  settles: { accept: "Yes, it settles it", distinct: "No, it stays open" },
  confirms: { accept: "Yes, they say the same", distinct: "No, they differ" },
  "same-as": { accept: "Yes, they are one", distinct: "No, they are two" },
  conflicts: { later: "Keep the later", earlier: "Keep the earlier", distinct: "Both are true" },
};
const QUESTIONS = {
  replaces: "Does the later one replace the earlier?",
  settles: "Does the later one settle the earlier?",
  confirms: "Do these say the same?",
  "same-as": "Are these one and the same?",
  conflicts: "These may conflict. Which holds?",
};

const renderButton = (text, value, selector = "button") => h(selector, { type: "submit", name: "choice", value }, text);
const renderActions = (...controls) => h("div.actions", controls);
const renderInput = (label, attributes) => h("label.field", h("span", label), h("input", { required: true, autocomplete: "off", ...attributes }));

/** The name is kept for the tab's lifetime, and copied to the page's other forms. */
function renderNameInput() {
  function storeName({ target }) {
    sessionStorage.setItem("name", target.value);
    for (const input of document.querySelectorAll("input[name=by]")) if (input !== target) input.value = target.value;
  }
  return renderInput("Your name, for the journal", { name: "by", maxlength: 200, autocomplete: "name", value: sessionStorage.getItem("name"), oninput: storeName });
}

/** `submit(formData)` returns the content that reports its result. That replaces the form unless `isRepeatable`. */
function renderForm(controls, submit, { isRepeatable = false } = {}) {
  const output = h("div.output", { role: "status", tabindex: "-1" });
  const form = h("form", { onsubmit: handleSubmit }, controls);
  async function handleSubmit(event) {
    event.preventDefault();
    if (form.ariaBusy) return;
    form.ariaBusy = "true";
    setChildren(output, h("p.meta", "Working…"));
    try {
      setChildren(output, await submit(new FormData(form, event.submitter)));
      if (!isRepeatable) {
        form.remove();
        output.focus();
      }
    } catch (error) {
      setChildren(output, h("p.notice.bad", renderMessage(error.message)));
    }
    form.ariaBusy = null;
  }
  return [form, output];
}

const renderSuccess = (...content) => h("p.notice.good", content);

/** `subject` names an episode or a world. */
function renderDownloadForm(subject, versionCount = 1) {
  const renderChoice = ([value, label]) => renderButton(label, value, "button.quiet.small");
  const versions = Array.from({ length: versionCount }, (_, index) => h("option", String(versionCount - index)));
  const controls = [
    versionCount > 1 && h("label.field", h("span", "Version"), h("select", { name: "version" }, versions)),
    renderActions(Object.entries(DOWNLOAD_FORMATS).map(renderChoice)),
    renderActions(Object.entries(DOWNLOAD_AUDIENCES).map(renderChoice)),
  ];
  return renderForm(controls, async (data) => {
    const choice = data.get("choice");
    const options = choice in DOWNLOAD_FORMATS ? { format: choice } : { format: "zip", audience: choice };
    const version = data.has("version") ? Number(data.get("version")) : null;
    const response = await sendAction("download", { ...subject, ...options, version });
    const name = `${subject.episode ?? subject.world}${version ? `-v${version}` : ""}${options.audience ? `-${choice}` : ""}.${options.format}`;
    const href = URL.createObjectURL(await response.blob());
    h("a", { href, download: name }).click();
    setTimeout(() => URL.revokeObjectURL(href), 60_000);
    return h("p.meta", `Downloaded ${name}.`);
  }, { isRepeatable: true });
}

function renderCorrectionForm(node) {
  const wording = h("textarea", { name: "text", rows: 3, maxlength: 10_000, dir: "auto" }, !node.withheld && node.text);
  const controls = [
    h("p.meta", "This changes what sequels inherit. The archived files stay as they are."),
    h("label.field", h("span", "Wording"), wording),
    renderNameInput(),
    renderActions(renderButton("Save the correction", "text"), renderButton("Retract it", "retract", "button.quiet")),
  ];
  return h("details", h("summary", "Correct or retract this"), renderForm(controls, async (data) => {
    const retract = data.get("choice") === "retract";
    await runAction("correct", { item: node.correctable, by: data.get("by"), retract, text: retract ? null : data.get("text") });
    await showPage(renderSuccess(`The ${retract ? "retraction" : "correction"} is in the journal.`));
  }));
}

function renderSide(label, side) {
  return h(
    "div",
    h("p.relation", joinParts([label, renderUserText(side.title), side.kind !== "story" && formatName(side)])),
    h("p.headline", renderNodeLink(side)),
    side.passage ? renderQuotation(side.episode, side.passage) : h("p.meta", `No passage of the story matches it closely. It is stated at ${formatLocation(side) ?? "no known line"}.`),
  );
}

function renderLinkDecision(entry) {
  const labels = CHOICE_LABELS[entry.relation];
  const buttons = entry.choices.map(({ name }) => renderButton(labels[name], name, name === "accept" ? "button" : "button.quiet"));
  // A disabled default button keeps Enter in the name field from taking the first choice.
  const controls = [h("button", { disabled: true, hidden: true }), renderActions(renderNameInput(), buttons)];
  return [
    h("h2", QUESTIONS[entry.relation]),
    h("div.columns.even", renderSide("Earlier", entry.earlier), renderSide("Later", entry.later)),
    renderForm(controls, async (data) => {
      const { name, ...link } = entry.choices.find((choice) => choice.name === data.get("choice"));
      await runAction("link", { ...link, by: data.get("by") });
      return renderSuccess(`Recorded in the journal for ${data.get("by")}: “${labels[name]}”.`);
    }),
  ];
}

function renderExpiry({ episode, source, expires }) {
  const name = source?.replace(":source/", ":");
  return [
    h("h2", `Consent for ${name ?? `a source of ${episode}`} expires on ${formatDate(expires)}`),
    h("p", "From that day the source is protected, and a story that quotes it is no longer delivered. To renew the consent, write the new “Consent expires:” date in the source ledger and export again."),
    source && h("p.links", renderLink("item", { key: source }, "See the source and what it reached"), renderLink("remove", { source: name }, "Prepare a revocation")),
  ];
}

function renderAttempt({ workspace, status, at, findings }) {
  return [
    h("h2", `The workspace “${workspace.split("/").at(-1)}” is not archived `, renderBadge(status)),
    renderMeta(h("code", workspace), formatTime(at)),
    renderList("ul.rows", findings, (finding) => h("li", h("p", renderMessage(finding.message)), renderMeta(formatLocation(finding))), 3),
    h("p.links", renderLink("blocked", { workspace }, "Review it and decide")),
  ];
}

/** Only unattended exports leave a record when they are blocked, so any other workspace is opened by its path. */
function renderWorkspaceForm() {
  function openWorkspace(event) {
    event.preventDefault();
    location.hash = formatAddress("blocked", { workspace: new FormData(event.target).get("workspace").trim() });
  }
  const input = renderInput("The workspace's full path", { name: "workspace", spellcheck: "false", autocapitalize: "off" });
  return h("form", { onsubmit: openWorkspace }, renderActions(input, renderButton("Review it", null, "button.quiet")));
}

function requireServer() {
  if (!IS_LIVE) throw new PageError("This file is read-only. Run `steward ui` to take decisions.");
}

PAGES.set("inbox", async ({ page = "1" }) => {
  requireServer();
  const view = await loadView("inbox", { page });
  const renderers = { workspace: renderAttempt, consent: renderExpiry, conflict: renderLinkDecision, proposal: renderLinkDecision };
  return ["Inbox", [
    renderHeading([], "Inbox", h("p.meta", "Decisions that only a person can take. Nothing changes until you do.")),
    view.rows.length ? h("ul.stack", view.rows.map((entry) => h("li.card", renderers[entry.type](entry)))) : renderEmpty("Nothing waits for you."),
    renderPager(view, "inbox", {}),
    renderSection("Was an export of your own blocked?", renderWorkspaceForm()),
  ]];
});

function renderBlocker({ finding, releasable, passage, source_passage }) {
  return h(
    "li.card",
    h("p", renderMessage(finding.message)),
    renderMeta(formatLocation(finding)),
    passage && h("div.columns.even",
      h("div", h("p.relation", "In the story"), renderQuotation(null, passage)),
      h("div", h("p.relation", "Closest passage of a protected file"), source_passage ? renderQuotation(null, source_passage) : renderEmpty("The source's text is not in this workspace."))),
    !IS_PROTECTED && /^(quotation|possible-paraphrase)-/.test(finding.id) &&
      renderEmpty(renderMessage("The passage is withheld. `steward ui --protected` shows it here, beside its source.")),
    releasable && h("label.choice", h("input", { type: "checkbox", name: "release", value: finding.id, required: true }), "I have the authority to release this, and I do"),
  );
}

PAGES.set("blocked", async ({ workspace = "" }) => {
  requireServer();
  const view = await loadView("blocked", { workspace });
  const title = view.title ?? workspace.split("/").at(-1);
  const heading = renderHeading([renderLink("inbox", {}, "Inbox")], renderUserText(title), renderMeta(h("code", workspace)));
  const blockers = view.blockers.length ? h("ul.stack", view.blockers.map(renderBlocker)) : h("p", "Nothing blocks this workspace now.");
  if (!view.blockers.every(({ releasable }) => releasable)) {
    const notice = h("p.notice.warn", "A release cannot lift all of these. Change the workspace as they say, then reload this page.");
    return [title, [heading, notice, h("ul.stack", view.blockers.map((blocker) => renderBlocker({ ...blocker, releasable: false })))]];
  }
  const hasBlockers = view.blockers.length > 0;
  const controls = [blockers, renderActions(hasBlockers && renderNameInput(), renderButton(hasBlockers ? "Release and export" : "Export it"))];
  return [title, [heading, renderForm(controls, async (data) => {
    const receipt = await runAction("export", { workspace: view.workspace, release: data.getAll("release"), by: data.get("by") });
    if (receipt.status === "blocked") return [h("p.notice.bad", "It is still blocked."), renderFindings(receipt.findings)];
    return renderSuccess(`It is archived as version ${receipt.version} of `, renderEpisodeLink(receipt.episode, receipt.title ?? receipt.episode), ".");
  })]];
});

function renderRemovalPlan(plan) {
  const renderCodes = (values) => values.map((value) => h("code", value));
  const describeVersion = (version) => [
    h("b", `${version.episode}, version ${version.version}: `),
    joinParts([
      version.removed_files.length > 0 && `deletes ${version.removed_files.map((path) => (path === "withheld" ? "a protected file" : path)).join(", ")}`,
      version.edited_files.length > 0 && `edits ${version.edited_files.join(", ")}`,
      version.story_changed && "the story itself changes",
    ], "; "),
  ];
  return [
    renderFields([
      [plan.done ? "Deleted" : "Deletes", renderCodes(plan.removed ?? [])],
      [plan.done ? "Rewritten" : "Rewrites", plan.versions?.map(describeVersion)],
      ["Stray files", plan.stray_files && [formatCount(plan.stray_files, "file")]],
      ["Also in these replicas", renderCodes(plan.replicas)],
      ["Copies that it cannot reach", plan.out_of_reach.map(({ kind, where }) => `${capitalize(kind)}: ${where}`)],
    ]),
    renderFindings(plan.findings),
  ];
}

PAGES.set("remove", async ({ episode, source }) => {
  requireServer();
  const target = source ?? episode ?? "";
  const [action, verb, effect] = source
    ? ["revoke", "Revoke", "A revocation removes this source, and what quotes it, from every version in the archive and its replicas."]
    : ["withdraw", "Withdraw", "A withdrawal deletes every version of this episode from the archive and its replicas."];
  const plan = await runAction(`plan-${action}`, { target });
  const controls = [
    renderSection("What it will remove", renderRemovalPlan(plan)),
    renderSection("Confirm",
      renderNameInput(),
      renderInput("The reason, for the record", { name: "reason", maxlength: 1000 }),
      renderInput(["Type ", h("code", target), " to confirm"], { name: "confirmation", spellcheck: "false", autocapitalize: "off" }),
      renderActions(renderButton(`${verb} for good`, null, "button.danger"))),
  ];
  const owner = target.split(":")[0];
  return [`${verb} ${target}`, [
    renderHeading([renderEpisodeLink(owner)], `${verb} ${target}`, h("p.lead", `${effect} It cannot be undone.`)),
    renderForm(controls, async (data) => {
      const [by, reason, confirmation] = ["by", "reason", "confirmation"].map((name) => data.get(name));
      const result = await runAction(action, { target, by, reason, confirmation });
      return [renderSuccess(`${target} is ${source ? "revoked" : "withdrawn"}. `, renderLink("", {}, "Back to the worlds")), renderRemovalPlan(result)];
    }),
  ]];
});

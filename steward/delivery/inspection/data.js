// Access to the views: embedded in an offline page, or served by `steward ui`.

const { views: EMBEDDED, only: ONLY_EPISODE, protected: IS_PROTECTED } = JSON.parse(
  document.getElementById("data").textContent,
);
const IS_LIVE = !EMBEDDED;
const SEARCH_PAGE_SIZE = 20;

/** An expected failure, whose message is for the reader. */
class PageError extends Error {}

const hasEpisode = (episode) => IS_LIVE || Object.hasOwn(EMBEDDED, `episode\n${episode}`);
const hasWorlds = () => !ONLY_EPISODE;

async function sendRequest(url, options) {
  const response = await fetch(url, options).catch(() => {
    throw new PageError("The archive does not answer. Run `steward ui` again, and use the page that it opens.");
  });
  if (!response.ok) throw new PageError((await response.json()).error);
  return response;
}

/** Return a view. `parameters` must be in the order of its builder's arguments. */
async function loadView(name, parameters = {}) {
  if (IS_LIVE) return (await sendRequest(`views/${name}?${new URLSearchParams(parameters)}`)).json();
  if (name === "search") return searchEmbedded(parameters);
  const view = EMBEDDED[[name, ...Object.values(parameters)].join("\n")];
  if (!view || view.error) throw new PageError(view?.error ?? "This file does not hold that page.");
  return view;
}

/** An offline page holds one impact for all copies of a source, as seen from the first copy. */
async function loadImpact(source, scope) {
  const view = await loadView("impact", { source, ...(scope && { scope }) });
  if (!view.same_as) return view;
  const shared = await loadView("impact", { source: view.same_as });
  const reached = [shared.source, ...shared.reached].filter(({ key }) => key !== source);
  return { ...shared, reached: reached.slice(0, shared.reached.length) };
}

function sendAction(name, values) {
  const headers = { "Content-Type": "application/json" };
  return sendRequest(`actions/${name}`, { method: "POST", headers, body: JSON.stringify(values) });
}

const runAction = async (name, values) => (await sendAction(name, values)).json();

function getTreeText(tree) {
  if (typeof tree === "string") return tree;
  const [tag, ...children] = tree;
  return children.map(getTreeText).join("") + (["p", "br", "td", "th"].includes(tag) ? " " : "");
}

/** Remove case, accents and the differences between straight and typographic punctuation. */
function foldText(text) {
  const plain = text.normalize("NFKD").replace(/\p{Diacritic}(?<=\p{M})/gu, "").toLowerCase();
  return plain.replace(/[‘’ʼ`´]/g, "'").replace(/[“”«»„"]/g, " ").replace(/[‐-―]/g, "-");
}

function* iterateSearchEntries() {
  for (const [key, episode] of Object.entries(EMBEDDED)) {
    if (!key.startsWith("episode\n") || episode.error) continue;
    for (const node of Object.values(episode.nodes)) {
      if (node.episode !== episode.id || node.kind === "player") continue;
      const names = [node.id, `${node.episode}:${node.id}`, formatLocation(node)];
      const result = { ...node, title: episode.title, superseded_by: node.ended_by && formatName(node.ended_by) };
      yield [result, names, [node.text, node.label, node.file, node.fields?.map(([, values]) => values)].flat(3)];
    }
    for (const { file, blocks } of episode.chapters) {
      for (const [line, tree] of blocks) {
        const result = { episode: episode.id, title: episode.title, kind: "story", text: getTreeText(tree), file, line };
        yield [result, [formatLocation(result)], [result.text]];
      }
    }
  }
}

let searchEntries;

/** An offline page has no index, so it lists what the query names, else what contains all of its words. */
function searchEmbedded({ query, page }) {
  searchEntries ??= Array.from(iterateSearchEntries(), ([result, names, texts]) => ({
    result,
    names: names.filter(Boolean).map(foldText),
    text: foldText(texts.filter(Boolean).join(" ")),
  }));
  const folded = foldText(query).trim().replace(/^\.\//, "");
  const words = folded.split(/[\s?!,;]+/).filter(Boolean);
  let matches = searchEntries.filter(({ names }) => names.some((name) => name === folded || name.endsWith(`/${folded}`)));
  if (!matches.length) matches = searchEntries.filter(({ text }) => words.length && words.every((w) => text.includes(w)));
  const end = page * SEARCH_PAGE_SIZE;
  const rows = matches.slice(end - SEARCH_PAGE_SIZE, end).map(({ result }) => result);
  return { rows, page: Number(page), more: matches.length > end };
}

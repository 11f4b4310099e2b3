// Shows the page that the address names. The address is the only state, so Back, reload and bookmarks work.

const main = document.querySelector("main");
const searchInput = document.querySelector("#search input");
let navigationCount = 0;

function parseAddress() {
  const [, name, query] = location.hash.match(/^#?\/?([^?]*)\??(.*)$/s);
  return [name, Object.fromEntries(new URLSearchParams(query))];
}

async function buildPage(name, parameters) {
  try {
    if (!PAGES.has(name)) throw new PageError("There is no page at this address.");
    return await PAGES.get(name)(parameters);
  } catch (error) {
    if (!(error instanceof PageError)) console.error(error);
    const title = "This page cannot be shown";
    return [title, [renderHeading([], title), h("p.notice.bad", renderMessage(error.message)), h("p", "Search for it above, or go to ", renderLink("", {}, "the first page"), ".")]];
  }
}

function renderSections(name) {
  const sections = [["", ONLY_EPISODE ? "Episode" : "Worlds"], IS_LIVE && ["inbox", "Inbox"], ["health", "Health"]].filter(Boolean);
  const current = { blocked: "inbox", inbox: "inbox", health: "health", search: "search" }[name] ?? "";
  const links = sections.map(([page, text]) => h("a", { href: formatAddress(page), "aria-current": page === current && "true" }, text));
  setChildren(document.getElementById("sections"), links);
}

/** Build the current page, with `notice` above it. A slower earlier navigation is discarded. */
async function showPage(notice) {
  const navigation = ++navigationCount;
  const [name, parameters] = parseAddress();
  main.ariaBusy = "true";
  const [title, content] = await buildPage(name, parameters);
  if (navigation !== navigationCount) return;
  document.title = `${title} · Export Steward`;
  searchInput.value = name === "search" ? (parameters.query ?? "") : "";
  renderSections(name);
  setChildren(main, notice && h("div", { role: "alert" }, notice), content);
  main.ariaBusy = "false";
  main.dataset.address = location.hash;
  const target = main.querySelector(".target");
  if (navigation > 1) (target ?? main.querySelector("h1")).focus({ preventScroll: true });
  if (history.state?.scrollY !== undefined && !notice) scrollTo(0, history.state.scrollY);
  else if (target) target.scrollIntoView({ block: "center" });
  else scrollTo(0, 0);
}

history.scrollRestoration = "manual";
const storeScrollPosition = () => history.replaceState({ scrollY }, "");
addEventListener("click", (event) => event.target.closest("a[href^='#']") && storeScrollPosition(), true);
addEventListener("beforeunload", storeScrollPosition);
addEventListener("hashchange", () => showPage());
addEventListener("keydown", (event) => {
  if (event.key !== "/" || event.target.closest("input, textarea, select")) return;
  event.preventDefault();
  searchInput.focus();
});
document.getElementById("search").addEventListener("submit", (event) => {
  event.preventDefault();
  location.hash = formatAddress("search", { query: searchInput.value.trim() });
});
document.getElementById("skip").addEventListener("click", (event) => {
  event.preventDefault();
  main.querySelector("h1")?.focus();
});
document.getElementById("protected").hidden = !IS_PROTECTED;
setChildren(document.getElementById("mode"), renderMessage(IS_LIVE
  ? "This runs on your machine, and sends nothing elsewhere."
  : "This file is a read-only copy. `steward ui` shows the archive as it is now, and takes decisions."));
showPage();

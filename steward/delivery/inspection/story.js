// The story, with each item beside the passage that it matches.

const PROSE_TAGS = new Set([
  "p", "hr", "br", "pre", "blockquote", "ul", "ol", "li", "table", "thead", "tbody", "tr", "th", "td",
  "em", "strong", "i", "b", "u", "s", "del", "sub", "sup", "small", "mark", "code", "ruby", "rt", "rp",
]);

/** Render a block's tree. A tag outside `PROSE_TAGS`, such as a link, gives only its content. */
function renderProse(tree) {
  if (typeof tree === "string") return tree;
  const [tag, ...children] = tree;
  if (tag === "img") return h("span.illustration", `Illustration${children[0] && ": "}${children[0]}`);
  if (tag === "noteref") return h("sup", "†");
  const selector = { h: "h3", note: "div.note" }[tag] ?? (PROSE_TAGS.has(tag) ? tag : "span");
  return h(selector, children.map(renderProse));
}

/** Return the `[line, tree]` of the block of `chapter` that contains `line`. */
const findBlock = (chapter, line) => chapter?.blocks.findLast(([start]) => start <= line);

function renderMarginNote(node) {
  return h("li", h("span.meta", getKindLabel(node.kind), " "), renderBadges(node), " ", renderNodeLink(node));
}

addEpisodePage("story", (view, { file, line }) => {
  if (!view.chapters.length) return renderEmpty("This episode has no story text.");
  const index = file ? view.chapters.findIndex((chapter) => chapter.file === file) : 0;
  if (index < 0) throw new PageError(`The story of “${view.title}” has no chapter ${file}. A later version may have renamed it.`);
  const chapter = view.chapters[index];
  const target = findBlock(chapter, Number(line));
  const notes = Map.groupBy(Object.values(view.nodes).filter((node) => node.passage?.file === chapter.file), (node) => findBlock(chapter, node.passage.line));
  const hasTitle = chapter.blocks[0]?.[1][0] === "h";
  const renderBlock = (block) => h(
    "div.block",
    notes.has(block) && h("div.margin", renderList("ul", notes.get(block), renderMarginNote, 4)),
    h(block === target ? "div.prose.target" : "div.prose", { dir: "auto", lang: view.language, tabindex: block === target && "-1" }, renderProse(block[1])),
  );
  const renderNeighbor = (other, format) => (other ? renderStoryLink(view.id, other, format(other.title)) : h("span"));
  const toggle = h("input", { type: "checkbox", checked: true, onchange: () => article.classList.toggle("bare", !toggle.checked) });
  const article = h("article.story",
    h("h2", { dir: "auto" }, hasTitle ? getTreeText(chapter.blocks[0][1]) : chapter.title),
    h("div.toolbar",
      renderMeta(chapter.version && `Version ${chapter.version}`, chapter.file, chapter.key && renderLink("item", { key: chapter.key }, "Its sources and reviews")),
      notes.size > 0 && h("label.choice", toggle, "Show what is remembered")),
    chapter.blocks.slice(hasTitle).map(renderBlock));
  return [
    article,
    view.chapters.length > 1 && h("nav.pager", { "aria-label": "Chapters" },
      renderNeighbor(view.chapters[index - 1], (title) => `← ${title}`),
      renderNeighbor(view.chapters[index + 1], (title) => `${title} →`)),
  ];
});

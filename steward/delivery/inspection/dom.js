// Element construction and formatting. A string child always becomes a text node.

/** Create an element from a selector such as "p.note". A leading plain object gives attributes and listeners. */
function createElement(selector, ...children) {
  const [tag, ...classNames] = selector.split(".");
  const element = document.createElement(tag);
  element.classList.add(...classNames);
  if (children[0]?.constructor === Object) {
    for (const [name, value] of Object.entries(children.shift())) {
      if (typeof value === "function") element.addEventListener(name.slice(2), value);
      else if (value || value === 0) element.setAttribute(name, value === true ? "" : value);
    }
  }
  return setChildren(element, children);
}
const h = createElement;

/** Replace the children of `element`. Arrays are flattened, and falsy values are skipped. */
function setChildren(element, ...children) {
  element.replaceChildren();
  for (const child of children.flat(Infinity)) if (child) element.append(child);
  return element;
}

function formatAddress(page, parameters = {}) {
  const query = new URLSearchParams(Object.entries(parameters).filter(([, value]) => value)).toString();
  return `#/${page}${query && "?"}${query.replaceAll("%3A", ":").replaceAll("%2F", "/")}`;
}

const renderLink = (page, parameters, ...children) => h("a", { href: formatAddress(page, parameters) }, children);
const capitalize = (text) => text.charAt(0).toUpperCase() + text.slice(1);
const formatCount = (count, noun, plural = `${noun}s`) => `${count.toLocaleString("en")} ${count === 1 ? noun : plural}`;
const formatLocation = ({ file, line }) => (file && line ? `${file}:${line}` : file);
const joinParts = (parts, separator = " · ") => parts.filter(Boolean).flatMap((part) => [separator, part]).slice(1);

/** Format a calendar date. It is read in UTC, so that it is the day that the workspace states. */
const formatDate = (timestamp) =>
  timestamp && new Date(timestamp).toLocaleDateString("en-GB", { dateStyle: "long", timeZone: "UTC" });
const formatTime = (timestamp) => new Date(timestamp).toLocaleString("en-GB", { dateStyle: "long", timeStyle: "short" });

function formatSize(byteCount) {
  const exponent = Math.min(4, Math.floor(Math.log10(byteCount || 1) / 3));
  return `${(byteCount / 1000 ** exponent).toFixed(exponent ? 1 : 0)} ${["bytes", "kB", "MB", "GB", "TB"][exponent]}`;
}

/** Render the first `partSize` of `values`, and a button that appends the next part. */
function renderList(selector, values, renderValue, partSize = 40) {
  const list = h(selector);
  const button = h("button.quiet", { type: "button", onclick: () => appendPart()?.querySelector("a")?.focus() });
  function appendPart() {
    const items = values.slice(list.children.length, list.children.length + partSize).map(renderValue);
    list.append(...items);
    button.textContent = `Show more (${(values.length - list.children.length).toLocaleString("en")} left)`;
    button.hidden = list.children.length === values.length;
    return items[0];
  }
  appendPart();
  return [list, !button.hidden && button];
}

// Building elements, and the small parts that every view shares. A string always becomes a text node.
export const $ = (selector) => document.querySelector(selector);
export const CATEGORIES = ["fact", "decision", "constraint", "architecture", "goal", "state", "skill"];

/** h("a.quiet", { href }, "text", child). The attributes are optional, and absent children are skipped. */
export function h(selector, ...children) {
  const [tag, ...classes] = selector.split(".");
  const element = document.createElement(tag);
  element.classList.add(...classes.filter(Boolean));
  for (const [name, value] of Object.entries(children[0]?.constructor === Object ? children.shift() : {})) {
    if (name.startsWith("on")) element[name] = value;
    else if (value !== false && value != null) element.setAttribute(name, value);
  }
  element.append(...present(children));
  return element;
}

const present = (children) => children.flat(Infinity).filter(Boolean);
const CONTROLS = "a, button, input, summary";
const drawn = new WeakMap();

/** Fill `parent` unless it already shows `data`. The keyboard keeps its place. */
export function draw(parent, data, build) {
  const state = JSON.stringify([data, Math.floor(Date.now() / 60_000)]); // "2 minutes ago" moves on too
  if (drawn.get(parent) === state) return;
  drawn.set(parent, state);
  const focused = [...parent.querySelectorAll(CONTROLS)].indexOf(document.activeElement);
  parent.replaceChildren(...present([build(data)]));
  if (focused >= 0) [...parent.querySelectorAll(CONTROLS)].slice(0, focused + 1).at(-1)?.focus({ preventScroll: true });
}

const loading = new WeakMap();

/** Draw what `promise` brings, or its failure, unless a later one has been asked for meanwhile. */
export async function load(parent, promise, build) {
  loading.set(parent, promise);
  const [data, show] = await promise.then(
    (result) => [result, build],
    (error) => [error.message, (message) => empty("This could not be loaded", message)],
  );
  if (loading.get(parent) === promise) draw(parent, data, show);
}

export const number = (value) => value.toLocaleString("en");
export const plural = (count, noun) => `${number(count)} ${noun}${count === 1 ? "" : "s"}`;
export const words = (name) => name[0].toUpperCase() + name.slice(1).replaceAll("_", " ");
export const badge = (text, tone = "") => h(`span.badge.${tone}`, text);
export const category = (name) => h(`span.category.${name}`, words(name));
export const empty = (title, ...text) => h("div.empty", h("h3", title), h("p", text));
export const section = (title, ...body) => h("section", h("h2", title), body);
export const atomLink = (atom) => h("a", { href: `#/browse/${atom.id}` }, atom.title);
export const difference = (runs, without) =>
  h("p.text", runs.map(([kind, text]) => kind !== without && (kind === "same" ? text : h(kind, text))));

export const flags = (atom) => [
  atom.status !== "active" && badge(words(atom.status)),
  (atom.pathsChanged || atom.freshness !== "fresh") && badge("Stale", "warn"),
  atom.outdatedBy && badge("Outdated", "bad"),
  atom.contested && badge("Contested", "bad"),
];

const UNITS = [["year", 31_536_000], ["month", 2_592_000], ["day", 86_400], ["hour", 3600], ["minute", 60]];

export function ago(stamp) {
  const seconds = (Date.now() - new Date(stamp)) / 1000;
  const [unit, length] = UNITS.find(([, length]) => seconds >= length) ?? [];
  const text = unit ? `${plural(Math.floor(seconds / length), unit)} ago` : "just now";
  return h("time", { datetime: stamp, title: new Date(stamp).toLocaleString() }, text);
}

// One atom: its text, what it rests on, and its history.
import { act, call } from "./api.js";
import { $, ago, atomLink, badge, category, difference, flags, h, load, plural, section, words } from "./dom.js";
import { openEditor } from "./editor.js";

const ACTIONS = { update: "Details changed", archive: "Archived", restore: "Restored", supersede: "Retired" };
let shownId;

export async function showAtom(id) {
  await load($("#atom"), id ? call("browse.atom", { id }) : Promise.resolve(null), (reply) => reply && pane(reply));
  if (id !== shownId) $("#atom").scrollTop = 0;
  shownId = id;
}

function markdown(html) {
  const element = h("div.prose");
  element.innerHTML = html; // the server's rendering, in which stored HTML is escaped
  return element;
}

function pane(reply) {
  const { atom, html, evidence, retrievals } = reply;
  const bullets = (tag, items) => h(`${tag}.prose`, items.map((item) => h("li", item)));
  const facts = [
    atom.repo ? `Read-only, from ${atom.repo}` : words(atom.namespace),
    atom.provenance && words(atom.provenance),
    atom.author && `By ${atom.author}`,
    atom.source && `Source: ${atom.source}`,
    atom.confidence < 1 && `Confidence ${atom.confidence}`,
    retrievals && plural(retrievals, "retrieval"),
  ];
  return [
    h("header.meta",
      h("a.button.back", { href: "#/browse" }, "← List"),
      category(atom.category), atom.tier === "verified" && badge("Verified", "good"), flags(atom),
      h("div.actions", h("a.button", { href: `#/map/${atom.id}` }, "Map"), !atom.repo && actions(atom))),
    h("h1", atom.title),
    h("p.meta.byline", h("code", atom.id), ago(atom.validFrom), facts.map((fact) => fact && h("span", fact))),
    warnings(reply),
    atom.content !== atom.title && markdown(html.content),
    atom.tags && h("p.meta", atom.tags.map((tag) => badge(`#${tag}`))),
    atom.steps && section("Steps", bullets("ol", atom.steps)),
    atom.reasoning && section("Reasoning", markdown(html.reasoning)),
    atom.alternatives && section("Turned down", bullets("ul", atom.alternatives)),
    evidence.length && section("Evidence", h("ul.card.lines", evidence.map(evidenceLine))),
    reply.assertions.length && section("History", timeline(reply)),
  ];
}

function actions(atom) {
  const setStatus = (status, ifVersion) => ["knowledge.update", { id: atom.id, status, ifVersion }];
  const [label, status, done] = atom.status === "active" ? ["Archive", "archived", "Archived."] : ["Restore", "active", "Restored."];
  const undo = atom.supersededById
    ? ["knowledge.update", { id: atom.supersededById, supersedeId: atom.id }]
    : setStatus(atom.status);
  return [
    h("button", { "aria-keyshortcuts": "a", onclick: () => act(setStatus(status, atom.version), done, undo) }, label),
    h("button", { "aria-keyshortcuts": "e", onclick: () => openEditor(atom) }, "Edit"),
  ];
}

function warnings({ atom, latest, rivals }) {
  const doubt = atom.pathsChanged ?? (atom.freshness !== "fresh" && "This is flagged for review.");
  const confirm = () => act(["evidence.reviewed", { id: atom.id }], "Marked as checked.");
  return [
    latest.id !== atom.id && h("p.note", h("span", "This was replaced. The latest is ", atomLink(latest))),
    rivals.length && h("p.note.bad",
      `This disagrees with ${plural(rivals.length, "other atom")}.`, h("a.button", { href: "#/review" }, "Review")),
    doubt && h("p.note.warn", doubt, !atom.repo && h("button", { onclick: confirm }, "It still holds")),
  ];
}

function evidenceLine(item) {
  const verdict = item.stale ? ["Changed since", "warn"] : item.hashed ? ["Unchanged", "good"] : ["Not watched"];
  return h("li.meta",
    h("code.grow", item.locator.replace("symbol://", "")),
    item.relationship !== "supports" && words(item.relationship), ago(item.observedAt), badge(...verdict));
}

/** Newest first: the atom's own versions and changes, among the replacements of its whole chain. */
function timeline({ atom, assertions, changes, replacements }) {
  const by = (at) => {
    const actor = changes.find((change) => change.at === at)?.actor;
    return actor && (actor === "viewer" ? "in the viewer" : `by session ${actor.slice(0, 8)}`);
  };
  const event = (kind, at, title, ...body) =>
    [at, h(`li.${kind}`, h("div.meta", h("strong", title), by(at), ago(at)), body)];
  const named = (each) => (each.id === atom.id ? "This atom" : atomLink(each));
  const changed = ([field, runs]) => [field !== "content" && h("small", words(field)), difference(runs)];
  const versions = assertions.map((version, at) =>
    event("version", version.validFrom, at ? `Version ${at + 1}` : "Stored",
      at ? Object.entries(version.differences).map(changed) : assertions[1] && difference([["same", version.content]])));
  const steps = replacements.map((step) =>
    event("replacement", step.at, "Replaced", h("p", named(step.old), " → ", named(step.new)), difference(step.difference)));
  const shown = new Set([...versions, ...steps].map(([at]) => at));
  const others = changes.slice(1).filter((change) => !shown.has(change.at))
    .map((change) => event("change", change.at, ACTIONS[change.action] ?? words(change.action)));
  const events = [...versions, ...steps, ...others].sort(([one], [other]) => one.localeCompare(other));
  return h("ol.timeline", events.reverse().map(([, element]) => element));
}

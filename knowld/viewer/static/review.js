// What waits for a person's verdict: disputes, impact findings and automatic retirements.
import { act, call, request } from "./api.js";
import { $, ago, atomLink, badge, category, difference, empty, h, load, section, words } from "./dom.js";

const KINDS = {
  rival: "Agents are told that the older one is outdated",
  contested: "The newer one may not override what was stated or observed",
  correction: "Retired as a correction",
  exclusive: "Retired for its exclusive key",
};
const VERDICTS = { repaired: "Repaired", dismissed: "Real, no action", false_positive: "False positive" };

export function show(overview) {
  const replies = Promise.all([request("disputes.conflicts"), overview.project ? call("impact.findings") : []]);
  return load($("#review"), replies, ([{ result: { disputes, retirements }, notices }, findings]) => [
    h("h1", "Review"),
    notices.map((notice) => h("p.note", notice)),
    section("Disputes", disputes.map(dispute), !disputes.length && empty("No open disputes", "Atoms that disagree appear here side by side.")),
    section("Impact findings", findings.map(finding), !findings.length && empty("No open findings", "Code that changes after a session has read it appears here.")),
    retirements.length && section("Retired automatically in the last 14 days", retirements.map(retirement)),
  ]);
}

// The second half of a double click would land on the next card, which has moved up by then.
const button = (label, ...action) => h("button", { onclick: ({ detail }) => detail < 2 && act(...action) }, label);

function sideBySide(pair, overall, forSide) {
  const side = (atom, label, without, other) =>
    h("div",
      h("div.meta", h("strong", label), category(atom.category), atom.provenance && words(atom.provenance), atom.author, h("time", atom.date)),
      h("h3", atomLink(atom)), difference(pair.difference, without), forSide?.(atom, other));
  return h("div.card",
    h("header.meta", h("span.grow", KINDS[pair.kind]), ago(pair.at), overall),
    h("div.sides", side(pair.older, "Older", "ins", pair.newer), side(pair.newer, "Newer", "del", pair.older)));
}

function dispute(pair) {
  const both = { id: pair.older.id, otherId: pair.newer.id };
  const keepOne = (kept, other) =>
    button("Keep this one", ["knowledge.update", { id: kept.id, supersedeId: other.id }],
      `Retired “${other.title}”.`, ["disputes.undo", { id: other.id }]);
  return sideBySide(pair, button("Keep both", ["disputes.keep_both", both], "Kept both.", ["browse.reopen", both]), keepOne);
}

const retirement = (pair) =>
  sideBySide(pair, button("Undo retirement", ["disputes.undo", { id: pair.older.id }], `Restored “${pair.older.title}”.`));

function finding({ id, path, tier, deleted, gate, host, session, detectedAt, changes = [] }) {
  const change = ({ change, symbol, oldSignature, newSignature }) =>
    h("p", change === "body"
      ? ["The body of ", h("code", symbol), " changed."]
      : h("code", h("del", oldSignature), " → ", h("ins", newSignature ?? "removed")));
  const verdict = ([resolution, label]) => button(label, ["impact.resolve", { id, resolution }], `Closed: ${label.toLowerCase()}.`);
  return h("div.card",
    h("header.meta",
      h("strong", h("code", path)), deleted && badge("Deleted", "bad"), badge(words(tier), "warn"),
      gate && badge(gate === "withheld" ? "The gate would have refused" : "The gate refused"),
      h("span.grow", `Read by ${host} ${session.slice(0, 8)}`), ago(detectedAt)),
    h("ul.lines", h("li.meta", h("div.changes", changes.map(change)), h("div.actions", Object.entries(VERDICTS).map(verdict)))));
}

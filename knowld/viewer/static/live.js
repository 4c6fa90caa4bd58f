// The sessions at work, what each was told, and how the hooks and the gate are doing.
import { call } from "./api.js";
import { $, ago, atomLink, badge, empty, h, load, number, plural, section, words } from "./dom.js";

const opened = new Set();

export function show() {
  return load($("#live"), Promise.all([call("sessions.told"), call("browse.vitals")]), ([sessions, vitals]) => [
    h("h1", "Live"),
    h("div.tiles", tiles(sessions, vitals)),
    section("Sessions of the last day, in every project", sessions.map(session),
      !sessions.length && empty("No sessions yet", "Run ", h("code", "knowlctl init"), " to wire an agent, then start it.")),
    vitals.hosts.length && section("Hooks", h("ul.card.lines", vitals.hosts.map(host))),
  ]);
}

const milliseconds = (value) => `${value.toFixed(1)} ms`;

function tiles(sessions, { hosts, gate, gateMode }) {
  const tile = (label, value, note) => h("div.card", h("small", label), h("strong", value), h("small", note));
  const running = sessions.filter((each) => each.state !== "ended");
  const working = running.filter((each) => each.state === "working");
  const characters = sessions.reduce((sum, each) => sum + each.characters, 0);
  const [slowest] = hosts.filter((each) => each.p50Ms !== null).sort((one, other) => other.p50Ms - one.p50Ms);
  const adjudicated = gate && `${gate.adjudicated} of ${gate.withheld} adjudicated, ${gate.barAdjudicated} needed`;
  return [
    tile("Sessions running", number(running.length), `${working.length} in the middle of a turn`),
    tile("Characters told", number(characters), `to ${plural(sessions.length, "session")}`),
    tile(`Gate precision (${gateMode})`, gate?.adjudicated ? `${(gate.precision * 100).toFixed(1)}%` : "–", adjudicated ?? "Only in a project"),
    tile("Hook latency", slowest ? milliseconds(slowest.p50Ms) : "–", slowest ? "Slowest host's median, in the daemon" : "No recent events"),
  ];
}

function session(each) {
  const key = `${each.host} ${each.session}`;
  const ontoggle = ({ target }) => (target.open ? opened.add(key) : opened.delete(key));
  return h("details.card", { open: opened.has(key), ontoggle },
    h("summary.meta",
      h("strong", each.host), h("code", each.session.slice(0, 8)), badge(words(each.state), each.state === "working" ? "good" : ""),
      h("span", { title: each.project }, each.project.split("/").at(-1)), each.subagents && h("span", plural(each.subagents, "subagent")),
      h("code.grow", each.files.slice(0, 2).join(", ")), h("strong", plural(each.characters, "character")), ago(each.lastSeen)),
    h("ul.lines", each.cards.map(card), !each.cards.length && h("li.meta", "It has been told nothing.")));
}

const card = ({ kind, subagent, characters, at, atoms }) =>
  h("li",
    h("div.meta", h("strong.grow", `${words(kind)} card`, subagent && " for a subagent"), plural(characters, "character"), ago(at)),
    h("ul.told", atoms.map((atom) => h("li", atom.title ? atomLink(atom) : `${atom.id}, since forgotten`))));

const host = (each) =>
  h("li.meta",
    h("strong", each.host), badge(...(each.failing ? ["Failing", "bad"] : ["Healthy", "good"])), h("span.grow", each.failing && each.remedy),
    h("span", `${plural(each.received, "event")}, ${number(each.dropped)} dropped`),
    each.p50Ms !== null && h("strong", `p50 ${milliseconds(each.p50Ms)} · p95 ${milliseconds(each.p95Ms)}`));

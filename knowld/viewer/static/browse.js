// Filters, search, and a list that holds only the rows in sight, however many there are.
import { request } from "./api.js";
import { showAtom } from "./atom.js";
import { $, CATEGORIES, ago, badge, category, draw, empty, flags, h, plural, words } from "./dom.js";

const ROW_HEIGHT = 84;
const PAGE = 50;
const STATUSES = ["active", "superseded", "archived", "deprecated", "rejected"];
const LENSES = { unread: "Never read", stale: "Stale", disputed: "Disputed" };
const NOTHING = {
  unread: "Agents have been given every atom here.",
  stale: "No cited code has changed under these atoms.",
  disputed: "None of these atoms disagrees with another.",
};

export const state = { id: null };
const filters = { lens: null, category: null, status: "active", namespace: null };
const list = $("#list"), search = $("#search");
let overview, total = 0, position = 0;
let pages = new Map(); // promises, by page number

export async function show(latest) {
  overview = latest;
  await reload();
}

function drawFilters() {
  const count = (name, value) => {
    if (name === "lens") return value && overview.lenses[value];
    if (filters.lens || search.value.trim()) return null; // these counts know of neither
    const wanted = Object.entries({ ...filters, [name]: value }).filter(([, each]) => each);
    const matching = overview.counts.filter((row) => wanted.every(([key, each]) => row[key] === each));
    return matching.reduce((sum, row) => sum + row.count, 0);
  };
  const group = (name, any, values, label) =>
    h("fieldset", h("legend", words(name)), [null, ...values].map((value) =>
      h("label",
        h("input", { type: "radio", name, value: value ?? "", checked: filters[name] === value }),
        value ? label(value) : any,
        h("small", count(name, value)?.toLocaleString("en")))));
  draw($("#filters"), [overview, filters, !search.value.trim()], () => [
    group("lens", "Everything", Object.keys(LENSES), (lens) => LENSES[lens]),
    group("category", "All categories", CATEGORIES, category),
    group("status", "Any status", STATUSES, words),
    group("namespace", "All namespaces", new Set(overview.counts.map((row) => row.namespace)), words),
  ]);
}

function fetchPage(page) {
  const args = { ...filters, query: search.value, offset: page * PAGE, limit: PAGE };
  if (!pages.has(page)) pages.set(page, request("browse.page", args));
  return pages.get(page);
}

/** Ask again for what is in sight. `afresh` is for a new question: start at the top, on its first row. */
async function reload(afresh) {
  drawFilters();
  if (afresh) list.scrollTop = 0;
  const mine = (pages = new Map());
  const failed = (error) => ({ result: { total: 0 }, notices: [], error });
  const { result, notices, error } = await fetchPage(pageAt(list.scrollTop)).catch(failed);
  if (mine !== pages) return;
  total = result.total;
  if (afresh || !state.id) [state.id, position] = [result.rows?.[0]?.id, 0];
  if (afresh) history.replaceState(null, "", "#/browse");
  $("#total").textContent = [plural(total, search.value.trim() ? "result" : "atom"), ...notices].join(" · ");
  draw($("#no-rows"), [total, filters, search.value, overview.counts, error?.message], () => !total && nothing(error));
  await Promise.all([drawRows(), showAtom(state.id)]);
}

function nothing(error) {
  if (error) return empty("This could not be loaded", error.message);
  if (!overview.counts.length) {
    return empty("Memory is empty", "What agents store appears here. Press ", h("kbd", "n"), " to add the first atom.");
  }
  const hint = (!search.value.trim() && NOTHING[filters.lens]) || "Try other words, or fewer filters.";
  return empty("Nothing matches", hint);
}

const pageAt = (top) => Math.floor(top / ROW_HEIGHT / PAGE);

async function drawRows() {
  const mine = pages, top = list.scrollTop;
  const first = Math.max(Math.floor(top / ROW_HEIGHT) - 10, 0);
  const end = Math.min(Math.ceil((top + innerHeight) / ROW_HEIGHT) + 10, total);
  const places = Array.from({ length: end - first }, (_, at) => first + at);
  const found = await Promise.all(places.map(rowAt));
  if (mine !== pages || top !== list.scrollTop) return;
  const selected = found.findIndex((row) => row?.id === state.id);
  if (selected >= 0) position = first + selected;
  list.style.setProperty("--height", `${total * ROW_HEIGHT}px`);
  list.setAttribute("aria-activedescendant", selected >= 0 ? `row-${position}` : "");
  draw(list, [found, first, state.id], () => found.map((row, at) => row && rowElement(row, first + at)));
}

const rowAt = (at) => fetchPage(Math.floor(at / PAGE)).then(({ result }) => result.rows[at % PAGE], () => null);

function rowElement(row, at) {
  const aria = { role: "option", "aria-selected": `${row.id === state.id}`, "aria-posinset": at + 1, "aria-setsize": total };
  const element = h(`div.row.${row.weak ? "weak" : ""}`, { id: `row-${at}`, ...aria, onclick: () => select(at).then(read) },
    h("strong", row.title),
    h("p", row.content.replace(row.title, "").replaceAll(/`|\*\*/g, "")),
    h("div.meta",
      category(row.category), row.namespace !== overview.writable[0] && badge(row.repo ?? row.namespace),
      flags(row), row.weak && badge("Weak match"), ago(row.validFrom)));
  Object.assign(element.style, { top: `${at * ROW_HEIGHT}px`, height: `${ROW_HEIGHT}px` });
  return element;
}

async function select(wanted) {
  const at = (position = Math.max(Math.min(wanted, total - 1), 0));
  const row = await rowAt(at);
  if (!row || at !== position) return;
  state.id = row.id;
  list.scrollTop = Math.min(Math.max(list.scrollTop, (at + 1) * ROW_HEIGHT - list.clientHeight), at * ROW_HEIGHT);
  if (location.hash.startsWith("#/browse/")) history.replaceState(null, "", `#/browse/${row.id}`);
  await Promise.all([drawRows(), showAtom(row.id)]);
}

async function move(step) {
  const hasLeft = (await rowAt(position))?.id !== state.id; // archived, say, so the next row is in its place
  select(position + (step > 0 && hasLeft ? step - 1 : step));
}

/** On a narrow screen the atom takes the list's place. */
function read() {
  if (!state.id) return;
  if (location.hash !== `#/browse/${state.id}`) history.pushState(null, "", `#/browse/${state.id}`);
  $("#browse").classList.add("reading");
}

/** True if the key was the list's. */
export function handleKey({ key, target }) {
  const inList = [list, search, document.body].includes(target);
  const arrows = inList && { ArrowDown: 1, ArrowUp: -1, PageDown: 10, PageUp: -10 }[key];
  const step = arrows || (target !== search && { j: 1, k: -1, ...(inList && { Home: -total, End: total }) }[key]);
  if (step) {
    move(step);
  } else if (key === "Enter" && inList) {
    read();
    $("#atom").focus();
  } else if (key === "Escape") {
    $("#browse").classList.remove("reading");
    list.focus();
  } else {
    return false;
  }
  return true;
}

list.onscroll = drawRows;
search.oninput = () => overview && reload(true);
$("#filters").onchange = ({ target }) => {
  filters[target.name] = target.value || null;
  reload(true);
};

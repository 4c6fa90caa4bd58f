// Routing (#/VIEW/ID), the keyboard, and keeping the page in step with the store.
import { call } from "./api.js";
import * as browse from "./browse.js";
import { $ } from "./dom.js";
import { openEditor } from "./editor.js";
import * as live from "./live.js";
import * as map from "./map.js";
import * as review from "./review.js";

const VIEWS = { browse, review, map, live };
const POLL_MS = 1500;
const POLLS_PER_REFRESH = 8; // files and sessions change without any write to the store
let view, overview, revision, polls = 0;

function route() {
  const [, name, id, action] = location.hash.split("/");
  view = Object.hasOwn(VIEWS, name) ? name : "browse";
  for (const each of Object.keys(VIEWS)) {
    $(`#${each}`).hidden = each !== view;
    $(`nav [href="#/${each}"]`).ariaCurrent = each === view ? "page" : null;
  }
  if (id) browse.state.id = id;
  $("#browse").classList.toggle("reading", Boolean(id));
  if (action === "edit") {
    history.replaceState(null, "", `#/browse/${id}`);
    call("browse.atom", { id }).then(({ atom }) => atom.repo || openEditor(atom), () => {}); // its pane says why not
  }
  if (view !== "browse") $(`#${view}`).focus(); // so that the arrow keys scroll it
  if (overview) VIEWS[view].show(overview);
}

function complain(error) {
  $("#offline").textContent = error.message;
  revision = null; // so that the next poll tries everything again
}

const refresh = () => call("browse.overview").then(showAll, complain);

function showAll(latest) {
  overview = latest;
  $("#offline").textContent = "";
  $("#project").textContent = overview.project ?? "global";
  document.title = `${$("#project").textContent} · knowld`;
  $("#to-review").textContent = overview.toReview || "";
  return VIEWS[view].show(overview);
}

async function poll() {
  const before = revision;
  revision = String(await call("browse.revision"));
  if (revision !== before || ++polls % POLLS_PER_REFRESH === 0) await refresh();
  else if (view === "live") await live.show();
}

addEventListener("keydown", (event) => {
  if (event.ctrlKey || event.metaKey || event.altKey || $("dialog[open]")) return;
  if (view === "browse" && browse.handleKey(event)) return event.preventDefault();
  if (event.target === $("#search") || event.repeat) return;
  if (event.key === "/") {
    location.hash = "#/browse";
    route();
  }
  const controls = [...document.querySelectorAll("[aria-keyshortcuts]")];
  const control = controls.find((each) => each.ariaKeyShortcuts === event.key && each.checkVisibility());
  if (!control) return;
  event.preventDefault();
  control.select ? control.select() : control.click();
});

const theme = document.documentElement.style;
theme.colorScheme = localStorage.theme ?? "";
$("#theme").onclick = () => {
  const dark = theme.colorScheme ? theme.colorScheme === "dark" : matchMedia("(prefers-color-scheme: dark)").matches;
  localStorage.theme = theme.colorScheme = dark ? "light" : "dark";
};
$("#help").onclick = () => $("#keys").showModal();
$("#add").onclick = () => openEditor(null, overview?.writable);
addEventListener("hashchange", route);
addEventListener("written", refresh);

route();
for (;;) {
  if (!document.hidden || !overview) await poll().catch(complain);
  await new Promise((resolve) => setTimeout(resolve, POLL_MS));
}

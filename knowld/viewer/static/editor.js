// Adding and editing. Only the fields that the person changed are sent, so another writer's stay as they are.
import { announce, call, request } from "./api.js";
import { $, CATEGORIES, h, words } from "./dom.js";

const FIELDS = ["title", "content", "reasoning", "category", "affectedPaths", "tags"];
const LISTS = ["affectedPaths", "tags"];
const dialog = $("#editor"), form = $("#editor form"), inputs = form.elements, problem = $("#editor-problem");
let editing, initial, saving; // the atom as last seen (null for a new one), and the form as it was opened

const asText = (value) => (Array.isArray(value) ? value.join("\n") : (value ?? ""));
const changedFields = () => FIELDS.filter((name) => inputs[name].value !== initial[name]);
const options = (values) => values.map((value) => h("option", { value }, words(value)));

export function openEditor(atom, namespaces = []) {
  editing = atom;
  inputs.category.replaceChildren(...options(CATEGORIES));
  inputs.namespace.replaceChildren(...options(atom ? [atom.namespace] : namespaces));
  inputs.namespace.disabled = Boolean(atom);
  for (const name of FIELDS) inputs[name].value = asText((atom ?? { category: "fact" })[name]);
  initial = Object.fromEntries(FIELDS.map((name) => [name, inputs[name].value]));
  $("#editor-title").textContent = atom ? "Edit atom" : "New atom";
  inputs.save.textContent = "Save";
  problem.replaceChildren();
  dialog.showModal();
}

async function save() {
  const lines = (text) => text.split("\n").map((line) => line.trim()).filter(Boolean);
  const value = (name) => (LISTS.includes(name) ? lines(inputs[name].value) : inputs[name].value);
  const fields = Object.fromEntries(changedFields().map((name) => [name, value(name)]));
  if (editing && !changedFields().length) return dialog.close();
  if (editing && fields.title === "") fields.title = inputs.content.value.trim().split("\n")[0];
  const { result, notices } = await (editing
    ? request("knowledge.update", { ...fields, id: editing.id, ifVersion: editing.version })
    : request("knowledge.store", { ...fields, namespace: inputs.namespace.value || null, provenance: "user_stated" }));
  dialog.close();
  location.hash = `#/browse/${result.id}`;
  const retired = result.retired.map((old) => `It replaces “${old.title}”; Review can undo that.`);
  announce([result.outcome === "duplicate" ? "That was already stored." : "Saved.", ...retired, ...notices].join(" "));
}

async function explain(error) {
  const now = editing && (await call("browse.atom", { id: editing.id }).catch(() => null))?.atom;
  if (!now || now.version === editing.version) return problem.replaceChildren(h("p.note.bad", error.message));
  const theirs = [...FIELDS, "status"].filter((name) => asText(now[name]) !== asText(editing[name]));
  problem.replaceChildren(h("div.note.warn.stacked",
    h("strong", "This atom changed while you were editing it. Nothing was saved."),
    theirs.map((name) => h("p.text", `Its ${name === "affectedPaths" ? "list of files" : name} is now: ${asText(now[name])}`))));
  editing = now;
  inputs.save.textContent = "Save mine anyway";
}

form.onsubmit = (event) => {
  event.preventDefault();
  saving ??= save().catch(explain).finally(() => (saving = null));
};
form.onkeydown = (event) => {
  if (event.key === "Enter" && (event.ctrlKey || event.metaKey)) form.requestSubmit();
};
inputs.cancel.onclick = () => dialog.close();
dialog.oncancel = () => !changedFields().length || confirm("Discard your changes?");

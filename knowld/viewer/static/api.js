// Calling the daemon's operations through the server.
import { h } from "./dom.js";

const token = new URLSearchParams(location.search).get("token");

export async function request(operation, args = {}) {
  const options = { method: "POST", headers: { Authorization: `Bearer ${token}` }, body: JSON.stringify(args) };
  const response = await fetch(`/api/${operation}`, options).catch(() => {
    throw new Error("The viewer has stopped. Run knowlctl view again, and open the address that it prints.");
  });
  const reply = await response.json().catch(() => ({ error: `The viewer failed (${response.status}); see its terminal.` }));
  if (reply.error) throw new Error(reply.error);
  return reply;
}

export const call = async (operation, args) => (await request(operation, args)).result;

let toastTimer;

/** Say what happened, and have the page catch up with it. `undo` is an operation and its arguments. */
export function announce(message, undo) {
  const toast = document.querySelector("#toast");
  const button = undo && h("button", { "aria-keyshortcuts": "u", onclick: () => act(undo, "Undone.") }, "Undo");
  toast.replaceChildren(h("span", message), button ?? "");
  clearTimeout(toastTimer);
  toastTimer = setTimeout(() => toast.replaceChildren(), 12_000);
  dispatchEvent(new Event("written"));
}

export async function act([operation, args], message, undo) {
  try {
    const { notices } = await request(operation, args);
    announce([message, ...notices].join(" "), undo);
  } catch (error) {
    announce(`Not done: ${error.message}`);
  }
}

// Written by `knowlctl init`, which replaces any edits. Forwards the host's events to knowld.
import { execFile } from "node:child_process";
import { appendFile, lstatSync } from "node:fs";
import { connect } from "node:net";
import { homedir } from "node:os";

const MACHINE_HOME = "<the Knowl home>";
const HOME = MACHINE_HOME || process.env.KNOWL_HOME || `${homedir()}/.knowl`;
const SCOPE = MACHINE_HOME ? "machine" : "project";
const DEADLINE_MS = 3000;

function overSocket(host, event, body, cwd, signal) {
  const disabled = process.env.KNOWL_DISABLED ?? "";
  const context = `cwd=${cwd}\0host=${host}\0event=${event}\0KNOWL_SCOPE=${SCOPE}\0KNOWL_DISABLED=${disabled}`;
  return new Promise((resolve, reject) => {
    if (lstatSync(`${HOME}/run`).uid !== process.geteuid()) throw new Error("not this user's daemon");
    const socket = connect(`${HOME}/run/knowld.sock`);
    const fail = (error) => (reject(error), socket.destroy());
    let received = Buffer.alloc(0);
    signal.onabort = fail;
    socket.on("error", fail).on("close", fail);
    socket.on("data", (chunk) => {
      received = Buffer.concat([received, chunk]);
      const start = received.indexOf("\n") + 1;
      const end = start + Number(received.toString("utf8", 0, start).split(" ")[1]);
      if (received.length >= end) resolve(received.toString("utf8", start, end)), socket.destroy();
    });
    socket.write(`hook 0 ${Buffer.byteLength(context)} ${Buffer.byteLength(body)}\n${context}${body}`);
  });
}

// The launcher starts the daemon.
function throughLauncher(host, event, body, cwd, signal) {
  const options = { cwd, signal, env: { ...process.env, KNOWL_SCOPE: SCOPE } };
  return new Promise((resolve, reject) => {
    signal.throwIfAborted();
    execFile(`${HOME}/bin/knowl-hook`, [host, event], options, (error, out) => (error ? reject(error) : resolve(out)))
      .stdin.on("error", () => {})
      .end(body);
  });
}

// The daemon's answer, or undefined. It never throws, which a host may take for a refusal.
async function ask(host, event, payload, cwd) {
  try {
    const body = JSON.stringify(payload, (_, value) => value?.toWellFormed?.() ?? value);
    const request = [host, event, body, cwd, AbortSignal.timeout(DEADLINE_MS)];
    const answer = await overSocket(...request).catch(() => throughLauncher(...request));
    return answer ? JSON.parse(answer) : undefined;
  } catch {
    appendFile(`${HOME}/run/dropped`, `${host}\n`, { mode: 0o600 }, () => {});
  }
}

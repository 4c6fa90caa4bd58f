const EVENTS = ["session.created", "session.compacted", "session.idle", "session.deleted"];

export const Knowl = async ({ directory, client }) => {
  const parents = new Map(); // of subagents' sessions
  const interrupted = new Set();
  const send = (event, session, payload) =>
    ask("opencode", event, { ...payload, parentID: parents.get(session) }, directory);
  const textPart = (text) => ({ type: "text", text, synthetic: true });

  return {
    "chat.message": async (input, output) => {
      interrupted.delete(input.sessionID);
      const parts = output.parts.filter((part) => part.type === "text");
      const answer = await send("chat.message", input.sessionID, { input, output: { parts } });
      if (!answer) return;
      const id = `${output.parts.at(-1)?.id ?? "prt_"}k${SCOPE[0]}`; // parts are ordered by id
      output.parts.push({ ...textPart(answer.context), id, sessionID: input.sessionID, messageID: output.message.id });
    },
    "tool.execute.before": async (input, output) => {
      const answer = await send("tool.execute.before", input.sessionID, { input, output });
      if (answer) throw new Error(answer.reason);
    },
    "tool.execute.after": async (input, output) => {
      if (!output) return;
      const { truncated, display } = output.metadata ?? {};
      const metadata = { truncated, display: { lineEnd: display?.lineEnd } };
      const answer = await send("tool.execute.after", input.sessionID, { input, output: { metadata } });
      if (!answer) return;
      if (Array.isArray(output.content)) output.content.push({ type: "text", text: answer.context });
      else output.output += `\n\n${answer.context}`;
    },
    "experimental.session.compacting": async (input) => {
      await send("experimental.session.compacting", input.sessionID, { input });
    },
    event: async ({ event }) => {
      const { info, sessionID: id = info?.id } = event.properties ?? {};
      if (event.type === "session.error") interrupted.add(id);
      if (!EVENTS.includes(event.type)) return;
      if (info?.parentID) parents.set(id, parents.get(info.parentID) ?? info.parentID);
      const answer = await send(event.type, id, { ...event, stop_hook_active: interrupted.has(id) });
      // A stop can't be held here, but another turn can follow it.
      const body = answer && { parts: [textPart(answer.reason)] };
      if (body) await client.session.promptAsync({ path: { id }, body }).catch(() => {});
    },
  };
};

let sessionId;
let folder = process.cwd();

function send(event, { snapshot }, payload) {
  const subagentId = snapshot?.parentAgentId ? snapshot.agentId : undefined;
  return ask("cline", event, { sessionId: sessionId ?? snapshot?.conversationId, subagentId, ...payload }, folder);
}

function lastPrompt({ snapshot }) {
  const content = snapshot?.messages?.findLast((message) => message.role === "user")?.content;
  const text = Array.isArray(content) ? content.map((part) => part.text ?? "").join("\n") : "";
  return text.replace(/<\/?user_input[^>]*>/g, "");
}

export default {
  name: "knowl",
  manifest: { capabilities: ["hooks"] },
  setup(_api, context) {
    sessionId = context?.session?.sessionId;
    folder = context?.workspaceInfo?.rootPath ?? folder;
  },
  hooks: {
    beforeRun: (run) => send("beforeRun", run, { prompt: lastPrompt(run) }),
    beforeTool: (call) => send("beforeTool", call, { toolCall: call.toolCall }),
    afterTool: (call) => {
      const isError = call.result?.isError || call.result?.output?.success === false;
      return send("afterTool", call, { toolCall: call.toolCall, isError });
    },
    afterRun: (run) => send("afterRun", run),
  },
};

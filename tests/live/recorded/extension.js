// Written by `memcli setup`, which overwrites it. Every decision is made by the command in CONFIG.
import { execFile } from "node:child_process";

function ask(name, ctx, fields) {
  const event = {
    hook_event_name: name,
    client: "pi",
    session_id: ctx?.sessionManager.getSessionId(),
    transcript_path: ctx?.sessionManager.getSessionFile(),
    cwd: ctx?.cwd,
    above: CONFIG.above,
    budget: CONFIG.budget,
    model: ctx?.model?.id,
    window: ctx?.model?.contextWindow,
    tokens: ctx?.getContextUsage()?.tokens,
    ...fields,
  };
  return new Promise((resolve) => {
    const [program, ...args] = CONFIG.command;
    const child = execFile(program, args, { timeout: 60000, maxBuffer: 2 ** 28 }, (error, stdout) => {
      try {
        resolve(JSON.parse(stdout));
      } catch {
        resolve({});
      }
    });
    child.stdin.on("error", () => {}).end(JSON.stringify(event));
  });
}

export default async function (pi) {
  let isOurRequest = false;

  pi.on("session_before_compact", async (event, ctx) => {
    const is_optional = isOurRequest;
    isOurRequest = false;
    const fields = { history: event.branchEntries, is_optional, instructions: event.customInstructions };
    const answer = await ask("Compact", ctx, fields);
    if (answer.history) return { compaction: { ...answer.history, tokensBefore: event.preparation.tokensBefore } };
    if (is_optional) return { cancel: true };
    try {
      pi.appendEntry("memcli", { note: answer.note });
    } catch {} // With -p, older versions have closed the session by now.
  });

  // A summary is sent as the user's, so the pruned messages take its place here, each in its own role.
  pi.on("context", (event, ctx) => {
    const branch = ctx.sessionManager.getBranch();
    const pruned = branch.findLast((entry) => entry.type === "compaction")?.details?.memcli;
    const note = branch.findLast((entry) => entry.customType === "memcli" && entry.data)?.data.note ?? CONFIG.note;
    const replaced = (summary) => pruned ?? { ...summary, summary: `${summary.summary}\n\n${note}` };
    return { messages: event.messages.flatMap((m) => (m.role === "compactionSummary" ? replaced(m) : m)) };
  });

  pi.on("agent_end", async (event, ctx) => {
    if (ctx.hasUI && (await ask("TurnEnd", ctx, {})).compact) {
      isOurRequest = true;
      ctx.compact({ onError: () => (isOurRequest = false) });
    }
  });

  pi.on("before_agent_start", async (event, ctx) => {
    if (ctx.sessionManager.getBranch().some((entry) => entry.type === "message")) return;
    const { text } = await ask("Brief", ctx, { source: "startup" });
    return text ? { message: { customType: "memcli", content: text, display: false } } : undefined;
  });

  for (const tool of (await ask("ListTools", undefined, {})).tools ?? []) {
    pi.registerTool({
      ...tool,
      label: `memcli ${tool.name}`,
      async execute(id, input, signal, onUpdate, ctx) {
        const { text } = await ask("CallTool", ctx, { tool: tool.name, input });
        return { content: [{ type: "text", text: text ?? "Error: memcli did not answer" }], details: {} };
      },
    });
  }
}

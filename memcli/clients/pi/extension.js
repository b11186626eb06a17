// Written by `memcli setup`, which overwrites it. Every decision is made by the command in CONFIG.
import { execFile } from "node:child_process";

function ask(name, ctx, fields) {
  const event = {
    hook_event_name: name,
    client: "pi",
    session_id: ctx?.sessionManager.getSessionId(),
    transcript_path: ctx?.sessionManager.getSessionFile(),
    cwd: ctx?.cwd ?? process.cwd(),
    above: CONFIG.above,
    budget: CONFIG.budget,
    brief: CONFIG.brief,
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

// What the last prune left, with the edits that were made to those messages since.
function prunedMessages(branch) {
  const last = branch.findLastIndex((entry) => entry.type === "compaction");
  const { memcli: messages, ids = [] } = branch[last]?.details ?? {};
  const edits = branch.slice(last).filter((entry) => entry.type === "context_edit");
  return messages?.flatMap((message, index) => {
    const edit = edits.findLast((entry) => entry.targetId === ids[index]);
    if (!edit) return message;
    if (!edit.replacement) return [];
    const { content } = edit.replacement;
    return { ...message, content: typeof content === "string" ? [{ type: "text", text: content }] : content };
  });
}

export default async function (pi) {
  const { tools = [] } = await ask("ListTools", undefined, {});
  let above;

  // A summary is sent as the user's, so the pruned messages take its place here, each in its own role.
  // This goes on when memcli is off or gone, as the session would otherwise lose them.
  pi.on("context", (event, ctx) => {
    const branch = ctx.sessionManager.getBranch();
    const pruned = prunedMessages(branch);
    const note = tools.length && branch.findLast((entry) => entry.customType === "memcli" && entry.data)?.data.note;
    const replaced = (summary) => pruned ?? (note ? { ...summary, summary: `${summary.summary}\n\n${note}` } : summary);
    return { messages: event.messages.flatMap((m) => (m.role === "compactionSummary" ? replaced(m) : m)) };
  });

  pi.on("before_agent_start", async (event, ctx) => {
    const answer = await ask("TurnStart", ctx, {});
    above = answer.above;
    if (answer.message) ctx.ui.notify(answer.message, "warning");
    if (!above || ctx.sessionManager.getBranch().some((entry) => entry.message?.role === "user")) return;
    const { text } = await ask("Brief", ctx, { source: "startup" });
    return text ? { message: { customType: "memcli", content: text, display: false } } : undefined;
  });

  // pi draws the screen anew after a compaction, which would wipe a line that is shown at once.
  let pending;
  const showPending = (event, ctx) => {
    if (pending) ctx.ui.notify(pending, "info");
    pending = undefined;
  };
  pi.on("turn_start", showPending);
  pi.on("agent_settled", showPending);
  pi.on("session_compact", (event, ctx) => void setTimeout(() => pending && showPending(event, ctx)));

  async function compact(ctx, fields) {
    const answer = await ask("Compact", ctx, fields);
    above = answer.above;
    pending = ctx.hasUI ? answer.message : undefined;
    return answer;
  }

  // This comes after each reply and its results. Unlike ctx.compact(), an entry does not end the run or its retries.
  pi.on("turn_end", async (event, ctx) => {
    if (event.outcome !== "completed" || !(ctx.getContextUsage()?.tokens > above)) return;
    if (event.entries.some((entry) => entry.type !== "custom")) return; // Another extension is changing the history.
    const { history } = await compact(ctx, { history: ctx.sessionManager.getBranch(), is_optional: true });
    return history && { entries: [...event.entries, { type: "compaction", ...history }] };
  });

  pi.on("session_before_compact", async (event, ctx) => {
    const { history, note } = await compact(ctx, { history: event.branchEntries, instructions: event.customInstructions });
    if (history) return { compaction: { ...history, tokensBefore: event.preparation.tokensBefore } };
    try {
      if (tools.length) pi.appendEntry("memcli", { note });
    } catch {} // With -p, older versions have closed the session by now.
  });

  if (!tools.length) return;

  pi.registerCommand("memcli", {
    description: "Show what fills the context, or: pin TEXT, unpin [TEXT]",
    async handler(words, ctx) {
      const { message } = await ask("Command", ctx, { history: ctx.sessionManager.getBranch(), arguments: words });
      ctx.ui.notify(message ?? "memcli did not answer; see `memcli setup --status`", "info");
    },
  });

  for (const tool of tools) {
    pi.registerTool({
      ...tool,
      label: `memcli ${tool.name}`,
      async execute(id, input, signal, onUpdate, ctx) {
        const { text, is_error, message } = await ask("CallTool", ctx, { tool: tool.name, input });
        if (text === undefined || is_error) throw new Error(text ?? message ?? "memcli did not answer");
        return { content: [{ type: "text", text }], details: {} };
      },
    });
  }
}

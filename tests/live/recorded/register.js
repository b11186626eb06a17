// Written by `memcli setup`, which overwrites it. Every decision is made by the command in CONFIG.

let isOurRequest = false;

async function ask($, name, fields) {
  try {
    const { context } = await $.session.usage();
    const event = {
      hook_event_name: name,
      client: "claude-code",
      session_id: await $.session.id(),
      model: await $.session.model(),
      cwd: await $.session.cwd(),
      above: CONFIG.above,
      budget: CONFIG.budget,
      window: context.window,
      tokens: context.tokens,
      ...fields,
    };
    const stdin = JSON.stringify(event, (key, value) => (value?.type === "base64" ? {} : value));
    const done = await $.process.run(CONFIG.command, { stdin, timeoutMs: 60000 });
    return JSON.parse(done.stdout);
  } catch {
    return {};
  }
}

export function register(on) {
  on("session.compact", async ($, event, next) => {
    if (event.trigger === "precompute") return { skip: "memcli prunes when the time comes" };
    const history = event.messages.map(({ role, text, toolUses, toolResults }) => ({
      role,
      text,
      toolUses: toolUses.map(({ tool_use_id, tool, input }) => ({ tool_use_id, tool, input })),
      toolResults: toolResults?.map(({ tool_use_id, text, isError }) => ({ tool_use_id, text, isError })),
    }));
    const request = await $.session.messages({ as: "api", agentId: event.agentId });
    const is_optional = isOurRequest && event.trigger === "plugin";
    const answer = await ask($, "Compact", { history, request, is_optional, instructions: event.instructions });
    if (answer.history) {
      return { messages: answer.history.map((row) => (typeof row === "number" ? event.messages[row] : row)) };
    }
    if (is_optional) return { skip: "memcli left the conversation as it is" };
    const summary = await next(event);
    const note = { role: "user", text: answer.note ?? CONFIG.note, toolUses: [] };
    return summary.messages ? { ...summary, messages: [...summary.messages, note] } : summary;
  });

  on("turn.complete", async ($, event, next) => {
    const result = await next(event);
    if (!event.agentId && (await ask($, "TurnEnd", {})).compact) {
      isOurRequest = true;
      // This rejects in a headless run, where only the client starts a compaction.
      await $.session.compact().catch(() => {});
      isOurRequest = false;
    }
    return result;
  });
}

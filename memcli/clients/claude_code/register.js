// Written by `memcli setup`, which overwrites it. Every decision is made by the command in CONFIG.

const READ_ONLY_TOOLS = ["show", "recall"].map((name) => CONFIG.tool_prefix + name);
const NOTICE = /^(\[memcli notice\]|<system-reminder>\s*Contents of )/;
const LEAST_WINDOW = 100000; // The client takes no smaller CLAUDE_CODE_AUTO_COMPACT_WINDOW.

let above; // The size of the context at which to prune. Undefined if memcli is off or gone.
let isOurRequest = false;
let usersOwn; // The values that the two variables had, while they hold ours.

// The client puts the plugin's name before what it shows.
const unsigned = (message) => message.replace(/^memcli /, "");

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

async function historyOf($, messages, agentId) {
  const history = messages.map(({ role, text, toolUses, toolResults }) => ({
    role,
    text,
    toolUses: toolUses.map(({ tool_use_id, tool, input }) => ({ tool_use_id, tool, input })),
    toolResults: toolResults?.map(({ tool_use_id, text, isError, result }) => {
      return { tool_use_id, text, isError, isJob: Boolean(result?.backgroundTaskId || result?.isAsync) };
    }),
  }));
  return { history, request: await $.session.messages({ as: "api", agentId }), agent_id: agentId };
}

// Within a turn, and with -p, only the client can start a compaction. So its own threshold is lowered to ours.
async function setThreshold($, tokens) {
  above = tokens;
  if (usersOwn) {
    await $.env.set("CLAUDE_CODE_AUTO_COMPACT_WINDOW", usersOwn.window);
    await $.env.set("CLAUDE_AUTOCOMPACT_PCT_OVERRIDE", usersOwn.percent);
    usersOwn = undefined;
  }
  if (!above) return;
  const own = (await $.session.usage({ breakdown: "summary" })).context.breakdown;
  if (!(above < own?.autoCompactThreshold)) return;
  usersOwn = {
    window: await $.env.get("CLAUDE_CODE_AUTO_COMPACT_WINDOW"),
    percent: await $.env.get("CLAUDE_AUTOCOMPACT_PCT_OVERRIDE"),
  };
  // It compacts 13,000 tokens before the part of the window that is left once 20,000 are set aside for the reply.
  const window = Math.max(above + 33000, LEAST_WINDOW);
  const percent = window > LEAST_WINDOW ? undefined : String((100 * above) / (LEAST_WINDOW - 20000));
  await $.env.set("CLAUDE_CODE_AUTO_COMPACT_WINDOW", String(window));
  await $.env.set("CLAUDE_AUTOCOMPACT_PCT_OVERRIDE", percent);
}

export function register(on) {
  on("mcp.connect", { server: "plugin:memcli:memcli" }, async ($, event, next) => {
    if ((await ask($, "TurnStart", {})).above) return next(event);
    return { value: { isConnected: false, reason: "disabled", message: "memcli is off, or cannot be run" } };
  });

  on("tool.check", { tool: READ_ONLY_TOOLS }, async ($, event, next) => {
    const verdict = await next(event);
    const isUsersChoice = verdict.decision !== "ask" || verdict.rule || verdict.hook || verdict.plugin;
    return CONFIG.allow_tools && !isUsersChoice ? { decision: "allow" } : verdict;
  });

  // The client draws the rows of a prune anew, and would show the notices among them as if the user had typed them.
  on("ui.render", { component: "UserMessage" }, ($, event, next) => {
    if (event.props.isExpanded || !NOTICE.test(event.props.text)) return next(event);
    return h($.ui.resolve(event).Box, null);
  });

  on("session.start", async ($, event, next) => {
    const description = "Show what fills the context, or pin a text for this session";
    await $.command.register({ name: "memcli", description, argumentHint: "[pin TEXT | unpin [TEXT]]" });
    await setThreshold($, (await ask($, "TurnStart", {})).above); // A resumed session may be over it already.
    return next(event);
  });

  on("command.run", { command: "memcli" }, async ($, event) => {
    const messages = await $.session.messages({ id: await $.session.id() }); // With an id, only the live ones.
    const fields = await historyOf($, messages.deny ? [] : messages);
    const answer = await ask($, "Command", { ...fields, arguments: event.args });
    const silence = answer.off ? "memcli is off here" : "memcli did not answer; run `memcli setup` again";
    return { text: unsigned(answer.message ?? silence), isTextDisplayOnly: true };
  });

  on("turn.start", async ($, event, next) => {
    if (!event.agentId) {
      const answer = await ask($, "TurnStart", {});
      if (answer.message) $.ui.log(unsigned(answer.message));
      await setThreshold($, answer.above);
    }
    return next(event);
  });

  on("session.compact", async ($, event, next) => {
    if (event.trigger === "precompute") return above ? { skip: "memcli prunes when the time comes" } : next(event);
    const is_optional = isOurRequest && event.trigger === "plugin";
    const is_early = Boolean(usersOwn) && event.trigger === "auto";
    const fields = await historyOf($, event.messages, event.agentId);
    const answer = await ask($, "Compact", { ...fields, is_optional, is_early, instructions: event.instructions });
    await setThreshold($, answer.above);
    if (answer.skip || (is_optional && !answer.history)) return { skip: answer.message ?? "memcli did not answer" };
    if (answer.history) {
      $.ui.log(unsigned(answer.message));
      return { messages: answer.history.map((row) => (typeof row === "number" ? event.messages[row] : row)) };
    }
    const summary = await next(event);
    if (answer.message) $.ui.log(unsigned(answer.message));
    if (!answer.note || !summary.messages) return summary;
    return { ...summary, messages: [...summary.messages, { role: "user", text: answer.note, toolUses: [] }] };
  });

  // The pause after a turn is the best time, and the only one if the user has turned automatic compaction off.
  on("turn.complete", async ($, event, next) => {
    const result = await next(event);
    if (!event.agentId && (await $.session.usage()).context.tokens > above) {
      isOurRequest = true;
      await $.session.compact().catch(() => {}); // It rejects with -p.
      isOurRequest = false;
    }
    return result;
  });
}

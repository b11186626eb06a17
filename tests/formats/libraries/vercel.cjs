// The Vercel AI SDK's side of write.py and load.py. Run it with NODE_PATH=.cache/libraries/node_modules.
// Usage: vercel.cjs write FOLDER, or vercel.cjs load FILE...
const fs = require("node:fs");
const path = require("node:path");
const { generateText, modelMessageSchema, readUIMessageStream, stepCountIs, streamText, tool } = require("ai");
const { MockLanguageModelV3, convertArrayToReadableStream } = require("ai/test");
const { z } = require("zod");

const usage = { inputTokens: { total: 1 }, outputTokens: { total: 1 } };

async function write(folder) {
  const lines = fs.readFileSync(path.join(__dirname, "../../../sample_transcripts/steps.jsonl"), "utf8");
  const steps = lines.trim().split("\n").map(JSON.parse);
  const script = [3, 4, 5, 8, steps.length - 1].map((index) => steps[index]);
  let played = 0;
  const doStream = async () => {
    const { thought, calls = [] } = script[played++];
    const chunks = [
      { type: "text-start", id: "t" },
      { type: "text-delta", id: "t", delta: thought },
      { type: "text-end", id: "t" },
      ...calls.map((call) => ({
        type: "tool-call",
        toolCallId: `call_${played}`,
        toolName: "bash",
        input: JSON.stringify(call.arguments),
      })),
      { type: "finish", finishReason: { unified: calls.length ? "tool-calls" : "stop" }, usage },
    ];
    return { stream: convertArrayToReadableStream(chunks) };
  };
  const execute = async () => {
    const [call] = script[played - 1].calls;
    if (call.error) throw new Error(call.error);
    return call.observation || "Done.";
  };
  const task = { role: "user", content: steps[2].text };
  const result = streamText({
    model: new MockLanguageModelV3({ doStream }),
    messages: [task],
    tools: { bash: tool({ inputSchema: z.object({ command: z.string() }), execute }) },
    stopWhen: stepCountIs(script.length),
  });
  let reply;
  const stream = result.toUIMessageStream({ generateMessageId: () => "m2", onError: (error) => error.message });
  for await (reply of readUIMessageStream({ stream }));
  const save = (name, value) => fs.writeFileSync(path.join(folder, name), JSON.stringify(value, null, 2) + "\n");
  save("vercel-ai.json", [task, ...(await result.response).messages]);
  save("vercel-ui.json", [{ id: "m1", role: "user", parts: [{ type: "text", text: task.content }] }, reply]);
}

async function load(files) {
  const loaded = {};
  for (const file of files) {
    const messages = z.array(modelMessageSchema).parse(JSON.parse(fs.readFileSync(file, "utf8")));
    const doGenerate = async () => ({ content: [], finishReason: { unified: "stop" }, usage, warnings: [] });
    await generateText({ model: new MockLanguageModelV3({ doGenerate }), messages }); // Refuses a call with no result.
    loaded[path.basename(file)] = messages;
  }
  console.log(JSON.stringify(loaded));
}

const [mode, ...names] = process.argv.slice(2);
mode === "write" ? write(names[0]) : load(names);

// Cline. It runs this on a new thread for each session and change of mode, in its terminal's process or in its hub.
import { spawnSync } from "node:child_process";

const LOOK_EVERY_MS = 500;
const FOR_A_HOOK_MS = 2_500; // it drops a hook's result after 3 s, and the plugin after five of those
const FOR_A_TOOL_MS = 600_000;
const GO_ON = "agentmail has more for you.";

let link;
let emit;
let lead;
let terminal;
let untold = []; // text for the model that no hook has returned yet
let given = []; // and that which no request has shown yet
let fault; // a plugin can show the person nothing, so the model is asked to
let goesOn = false;

const inTime = (work) => Promise.race([work, new Promise((resolve) => setTimeout(resolve, FOR_A_HOOK_MS, {}))]);
const isShown = () => Boolean(terminal) && !hasLeft(terminal, link.conversation);
const textOf = (messages) => messages.flatMap(({ content }) => content.map?.((part) => part.text) ?? content).join("\n");

function isTheLead({ snapshot }) {
  if (!link || snapshot.parentAgentId) return false;
  lead ??= snapshot.agentId;
  return snapshot.agentId === lead;
}

const callOf = (context) => ({
  tool_name: context.toolCall.toolName,
  tool_input: context.input?.constructor === Object ? context.input : { input: context.input },
  tool_use_id: context.toolCall.toolCallId,
  agent_id: isTheLead(context) ? undefined : context.snapshot.agentId,
});

async function send(name, fields) {
  const reply = await link.send(name, { client: terminal?.pid, ...fields });
  if (reply.for_model && !fields?.agent_id) untold.push(reply.for_model);
  return reply;
}

function asContext() {
  const appendContext = [...untold, fault && `Tell your user this: ${fault}`].filter(Boolean).join("\n\n");
  [given, untold, fault] = [[...given, ...untold], [], undefined];
  return appendContext ? { appendContext } : undefined;
}

// The hub runs every terminal's commands with the first one's variables, so ours are told their conversation.
function withConversation(input) {
  const id = link.conversation.replace(/[^\w.-]/g, "");
  const prefix = process.platform === "win32" ? `$env:${SETUP.variable}='${id}'; ` : `export ${SETUP.variable}=${id}; `;
  const mark = (line) => (typeof line === "string" && line.includes("agentmail") ? prefix + line : line);
  if (typeof input === "string" || Array.isArray(input)) return { commands: [input].flat().map(mark) };
  return input?.commands ? { ...input, commands: [input.commands].flat().map(mark) } : input;
}

// Cline's own MCP client would not tell the server which conversation it serves. Each request gets a server of its own.
const [SERVER, ...SERVERS_WORDS] = SETUP.mcp;
const request = (method, params) => `${JSON.stringify({ jsonrpc: "2.0", id: 1, method, params })}\n`;

function listTools(server) {
  const { stdout } = spawnSync(SERVER, SERVERS_WORDS, { ...server, input: request("tools/list"), timeout: FOR_A_HOOK_MS });
  return unlessItFails(() => JSON.parse(stdout).result.tools) ?? [];
}

async function callTool(server, call, signal) {
  const child = spawn(SERVER, SERVERS_WORDS, { ...server, stdio: ["pipe", "pipe", "ignore"] });
  const hangUp = () => child.stdin.end();
  signal?.addEventListener("abort", hangUp);
  child.stdin.on("error", () => {}).write(request("tools/call", call));
  const line = await new Promise((resolve, reject) => {
    createInterface({ input: child.stdout }).once("line", resolve);
    child.on("error", reject).on("close", () => reject(new Error("agentmail's MCP server has ended")));
  });
  hangUp();
  const { result, error } = JSON.parse(line);
  if (error) throw new Error(error.message);
  return result;
}

function followTheTerminal(context) {
  const stop = () => clearInterval(timer);
  const look = () => {
    if (terminal && !isShown()) {
      stop();
      link.shut();
    } else if (!terminal) {
      terminal = terminalOf(link.conversation);
      if (terminal && !lead) link.send("start", { client: terminal.pid, source: "reload" });
    }
  };
  const timer = setInterval(look, LOOK_EVERY_MS);
  context.onDispose?.(() => {
    stop();
    return inTime(link.close({ reason: "clear" })); // its terminal may go on
  });
  look();
}

async function afterTurn({ status, error, outputText }) {
  await link.queue;
  const isLate = untold.length > 0 && status === "completed" && isShown();
  if (!isLate) {
    [untold, given] = [[], []];
    const failure = status === "failed" ? error?.message || "an error" : "";
    const end = { unheard: !isShown(), error: failure, last_assistant_message: outputText };
    await (status === "aborted" ? send("interrupt") : send("stop", end));
  }
  // Cline would read a prompt for commands and for files to attach, so the mail itself goes as context.
  goesOn = untold.length > 0;
  if (goesOn) emit(GO_ON);
}

export default {
  name: "agentmail",
  manifest: { capabilities: ["hooks", "tools"] },

  setup(api, context) {
    const session = context.session?.sessionId;
    if (!session) return;
    emit = (prompt) => context.emitEvent("queue_message", { prompt });
    link = Link.open(context.cwd, session, {
      tell(text, isFault) {
        if (!isFault) return;
        fault = text;
        context.logger?.log?.(text, { severity: "error" });
      },
      wake(line) {
        if (!isShown()) throw new Error("no terminal is known to show its conversation");
        emit(line);
      },
    });
    const server = { cwd: context.cwd, env: { ...process.env, [SETUP.variable]: session }, windowsHide: true };
    for (const tool of listTools(server)) {
      const execute = (input, { signal }) => callTool(server, { name: tool.name, arguments: input }, signal);
      api.registerTool({ ...tool, name: `agentmail__${tool.name}`, execute, timeoutMs: FOR_A_TOOL_MS, retryable: false });
    }
    followTheTerminal(context);
  },

  hooks: {
    async beforeRun({ snapshot }) {
      const prompt = textOf(snapshot.messages.slice(-1));
      // An agent of one of Cline's own teams may have no parent, but gets no prompt from the person either.
      const isATeammate = lead && lead !== snapshot.agentId && !prompt.includes("<user_input");
      if (!link || snapshot.parentAgentId || isATeammate) return undefined;
      lead = snapshot.agentId;
      terminal ??= terminalOf(link.conversation);
      if (!goesOn) await inTime(send("prompt", { prompt, automatic: prompt.includes(GO_ON) }));
      goesOn = false;
      return asContext();
    },

    beforeModel(context) {
      if (!isTheLead(context)) return;
      const { messages } = context.snapshot;
      const news = textOf(messages.slice(messages.findLastIndex(({ role }) => role === "assistant") + 1));
      untold.unshift(...given.splice(0).filter((text) => !news.includes(text.slice(0, 40))));
      if (!untold.length) link.asksTheModel();
    },

    async beforeTool(context) {
      if (!link) return undefined;
      const reply = await inTime(send("before_tool", callOf(context)));
      if (reply.refusal) return { skip: true, reason: reply.refusal };
      const isACommandOfTheHubs = IS_IN_THE_HUB && context.toolCall.toolName === "run_commands";
      return {
        ...(isACommandOfTheHubs && { input: withConversation(context.input) }),
        ...(reply.needs_no_dialog && { policy: { autoApprove: true } }),
      };
    },

    async afterTool(context) {
      if (!link) return undefined;
      const hasFailed = context.result.isError || context.result.output?.success === false;
      const outcome = { tool_response: context.result.output, error: hasFailed ? "an error" : "" };
      const reply = await inTime(send("tool", { ...callOf(context), ...outcome }));
      if (reply.ends_turn) return { stop: true, reason: reply.ends_turn };
      if (isTheLead(context)) return asContext();
      return reply.for_model ? { appendContext: reply.for_model } : undefined;
    },

    afterRun: async (context) => void (isTheLead(context) && (await inTime(afterTurn(context.result)))),
  },
};

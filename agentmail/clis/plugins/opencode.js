// OpenCode. The agent is the session that was last given a prompt. Any other counts as its subagent.
const FOR_THE_TERMINAL_MS = 1_000;
const FOR_AN_INPUT_MS = 10_000;

// The part of this plugin that runs in OpenCode's terminal.
class Terminal {
  channel = new BroadcastChannel("agentmail");

  constructor(client) {
    this.client = client;
    this.channel.unref?.();
  }

  // Resolves to the session, agent and model that it shows, or to nothing if it shows no input.
  async shown() {
    const question = crypto.randomUUID();
    let listener;
    const shown = await new Promise((resolve) => {
      listener = ({ data }) => data.answer === question && resolve(data.shown);
      this.channel.addEventListener("message", listener);
      this.channel.postMessage({ question });
      setTimeout(resolve, FOR_THE_TERMINAL_MS);
    });
    this.channel.removeEventListener("message", listener);
    const agents = shown?.agent ? ((await this.client.app.agents()).data ?? []) : [];
    const agent = agents.find(({ name }) => name.toLowerCase() === shown.agent.toLowerCase());
    return agent && { ...shown, agent: agent.name };
  }

  async waitForAnInput() {
    for (const deadline = Date.now() + FOR_AN_INPUT_MS; Date.now() < deadline; ) {
      const shown = await this.shown();
      if (shown) return shown;
      await new Promise((resolve) => setTimeout(resolve, 100));
    }
    throw new Error("its terminal does not say which session and agent it shows");
  }

  // Without `agent`, OpenCode would switch the session to its default one.
  async prompt({ session, agent, model, variant }, text) {
    if (!session) {
      session = (await this.client.session.create({ body: {}, throwOnError: true })).data.id;
      this.channel.postMessage({ open: session });
    }
    const body = { agent, model, variant, parts: [{ type: "text", text }] };
    await this.client.session.promptAsync({ path: { id: session }, body, throwOnError: true });
  }
}

// Returns whether it has added rules for the shell.
function addSettings(config) {
  config.mcp = { agentmail: SETUP.mcp, ...config.mcp };
  config.permission ??= {};
  const permission = config.permission;
  if (permission["*"] === "ask") permission["agentmail_*"] ??= "allow";
  const own = typeof permission.bash === "string" ? { "*": permission.bash } : (permission.bash ?? {});
  if ((own["*"] ?? permission["*"]) !== "ask") return false;
  // The last rule that matches wins, so ours come just after the one for everything, and before the user's others.
  const ours = SETUP.mail_commands.map((name) => [`agentmail ${name} *`, "allow"]).filter(([line]) => !own[line]);
  const rules = Object.entries(own);
  rules.splice(Object.keys(own).indexOf("*") + 1, 0, ...ours);
  permission.bash = Object.fromEntries(rules);
  return true;
}

// Our rules would also allow a redirection, a variable or a wildcard, and no rule can tell those from quoted text.
// OpenCode judges each command of a line, so such a line gets one more, which only the user's own rules can allow.
function leftToTheUsersRules(line) {
  const namesMail = new RegExp(`agentmail (${SETUP.mail_commands.join("|")})\\b`).test(line);
  const isPlain = new RegExp(`^${SETUP.plain_mail}$`).test(line.trim());
  const unquoted = line.replace(/\\.|'[^']*'|"(?:\\.|[^"\\])*"/gs, "");
  const mayReachOut = /[<>$`]/.test(line) || /[*?[#]/.test(unquoted); // a quote in a comment could hide a wildcard
  return namesMail && !isPlain && mayReachOut ? `agentmail --version\n${line}` : line;
}

export const Agentmail = async ({ client, directory }) => {
  const terminal = new Terminal(client);
  let hasShellRules = false;
  let isBusy = false;
  let error;
  let ending;
  let onAnswer;
  let unsavedText;
  let lastWords;
  const link = Link.open(directory, `launch-${process.pid}`, {
    tell: (message, isFault) => client.tui.showToast({ body: { message, variant: isFault ? "error" : "info" } }),
    async wake(line) {
      const shown = await terminal.waitForAnInput();
      if (!isBusy) await terminal.prompt(shown, line);
    },
  });
  link.send("start");

  const whose = (session) => (session === link.conversation ? {} : { agent_id: session });

  async function afterTool(session, fields) {
    const reply = await link.send("tool", { ...whose(session), ...fields });
    if (reply.ends_turn) {
      link.show(reply.ends_turn, false);
      client.session.abort({ path: { id: session } }).catch((fault) => link.complain(fault));
    }
    return reply.for_model;
  }

  async function afterTurn() {
    isBusy = false;
    if (error?.name === "MessageAbortedError") return link.send("interrupt");
    const shown = await terminal.shown();
    if (isBusy) return;
    const unheard = shown?.session !== link.conversation;
    const failure = error && (error.data?.message || error.name);
    const reply = await link.send("stop", { unheard, error: failure, last_assistant_message: lastWords });
    if (!reply.for_model) return;
    isBusy = true;
    try {
      await terminal.prompt(shown, reply.for_model);
    } catch (fault) {
      isBusy = false;
      await link.send("stop", { error: fault.message || "it took no prompt" });
    }
  }

  async function onEvent({ type, properties }) {
    const session = properties?.sessionID ?? properties?.part?.sessionID;
    if (type === "session.compacted" && session === link.conversation) return link.send("compact");
    if (!isBusy) return;
    if (type === "permission.asked") return link.send("dialog", { tool_name: properties.permission, tool_input: properties.metadata });
    if (type === "question.asked") return link.send("dialog", { tool_name: "question" });
    if (/^(permission|question)\.replied$/.test(type)) return afterTool(link.conversation, { unheard: true });
    if (session !== link.conversation) return;
    if (properties.part?.type === "step-start") onAnswer?.();
    if (type === "session.error") error = properties.error;
    if (type === "session.idle") {
      ending = afterTurn();
      return ending;
    }
    // A tool that fails runs no hook.
    if (properties.part?.state?.status === "error" && !error) return afterTool(session, { unheard: true });
  }

  return {
    async config(config) {
      hasShellRules = addSettings(config);
    },
    event: async ({ event }) => void (await onEvent(event).catch((fault) => link.complain(fault))),
    async dispose() {
      await ending?.catch(() => {}); // `opencode run` leaves as soon as its turn is over
      terminal.channel.close();
      await link.close({ reason: "resume" }); // it also disposes of its plugins when its settings change
    },

    async "chat.message"({ sessionID }, { message, parts }) {
      if (isBusy && sessionID === link.conversation) return; // this joins the turn that runs
      if ((await client.session.get({ path: { id: sessionID } })).data?.parentID) return;
      link.conversation = sessionID;
      isBusy = true;
      error = undefined;
      const typed = parts.filter((part) => part.type === "text" && !part.synthetic);
      const reply = await link.send("prompt", { prompt: typed.map((part) => part.text).join("\n") });
      unsavedText = reply.for_model;
      if (!reply.for_model) return;
      const id = `${parts.at(-1)?.id ?? `prt_${message.id}`}z`; // parts are kept in the order of their ids
      parts.push({ id, sessionID, messageID: message.id, type: "text", text: reply.for_model, synthetic: true });
    },

    async "experimental.chat.messages.transform"(_, { messages }) {
      if (messages[0]?.info.sessionID !== link.conversation) return;
      // A prompt that joins the turn can start a request before ours has been saved.
      if (messages.some(({ parts }) => parts.some((part) => part.text === unsavedText))) unsavedText = undefined;
      // If its terminal closes now, the turn ends as if all were well, so only an answer counts.
      onAnswer = unsavedText ? undefined : link.preparesARequest();
      error = undefined; // it has recovered, as by compacting
    },

    async "experimental.text.complete"({ sessionID }, { text }) {
      if (sessionID === link.conversation) lastWords = text;
    },

    async "tool.execute.before"({ tool, sessionID, callID }, { args }) {
      const call = { tool_name: tool, tool_input: args, tool_use_id: callID };
      const reply = await link.send("before_tool", { ...whose(sessionID), ...call });
      if (reply.refusal) throw new Error(reply.refusal);
      if (tool === "bash" && hasShellRules) args.command = leftToTheUsersRules(args.command);
    },

    async "tool.execute.after"({ tool, sessionID, callID, args }, result) {
      const call = { tool_name: tool, tool_input: args, tool_use_id: callID };
      const shown = result?.content?.map?.((part) => part.text) ?? result?.output;
      const text = await afterTool(sessionID, { ...call, tool_response: shown, unheard: !result });
      if (text && Array.isArray(result?.content)) result.content.unshift({ type: "text", text }); // MCP's is cut at its end
      else if (text && result) result.output = `${result.output ?? ""}\n\n${text}`;
    },
  };
};

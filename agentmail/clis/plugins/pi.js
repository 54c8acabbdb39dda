// Pi. It loads this anew for each session.
export default function (pi) {
  let link;
  let error;
  let lastWords;
  let isInATurn = false;
  let hasStopped = false;
  const message = (content, display) => ({ customType: "agentmail", content, display });
  const send = async (name, fields) => (await link?.send(name, fields)) ?? {};
  const call = (event) => ({ tool_name: event.toolName, tool_input: event.input, tool_use_id: event.toolCallId });

  pi.on("session_start", async (event, context) => {
    link = Link.open(context.cwd, context.sessionManager.getSessionId(), {
      variables: { AGENTMAIL_PI_MODE: context.mode, AGENTMAIL_PI_ARGUMENTS: JSON.stringify(process.argv.slice(2)) },
      tell(text, isFault) {
        if (context.hasUI) context.ui.notify(text, isFault ? "error" : "info");
        else if (isFault) console.error(text);
      },
      async wake(line) {
        if (context.mode !== "tui") throw new Error("it has no terminal");
        const isNeeded = () => !(isInATurn || link.isClosing);
        while (isNeeded() && !context.isIdle()) await new Promise((resolve) => setTimeout(resolve, 200)); // it compacts
        if (isNeeded()) pi.sendMessage(message(line, true), { triggerTurn: true });
      },
    });
    send("start", { source: event.reason });
  });

  pi.on("before_agent_start", async (event) => {
    isInATurn = true;
    hasStopped = false;
    const automatic = event.messageType === "custom";
    const reply = await send("prompt", { prompt: automatic ? event.message.content : event.prompt, automatic });
    return reply.for_model && { message: message(reply.for_model, false) };
  });

  pi.on("context", () => void link?.asksTheModel());

  pi.on("tool_call", async (event) => {
    const reply = await send("before_tool", call(event));
    return reply.refusal && { block: true, reason: reply.refusal };
  });

  pi.on("tool_result", async (event, context) => {
    // The result of a call that another tool has made goes to that tool, and not to the model.
    const unheard = Boolean(event.parentToolCallId);
    const result = unheard ? undefined : event.content.map((part) => part.text);
    const fields = { ...call(event), tool_response: result, error: event.isError ? "an error" : "", unheard };
    const reply = await send("tool", fields);
    if (reply.ends_turn) {
      link.show(reply.ends_turn, false);
      context.abort();
    }
    const content = [...event.content, { type: "text", text: reply.for_model }];
    return reply.for_model && { content, structuredContent: event.structuredContent };
  });

  pi.on("ui_prompt_start", (_, context) => void (context.isIdle() || send("dialog")));
  pi.on("ui_prompt_end", (_, context) => void (context.isIdle() || send("tool", { unheard: true })));
  pi.on("session_compact", () => void send("compact"));

  pi.on("agent_end", ({ messages }) => {
    const last = messages.findLast(({ role }) => role === "assistant");
    error = last?.stopReason === "error" ? last.errorMessage || "an error" : "";
    lastWords = last?.content?.map?.((part) => part.text ?? "").join("");
  });

  pi.on("agent_before_settle", async (event) => {
    isInATurn = false; // a wake may follow the reply at once
    const reply = await send("stop", { error, last_assistant_message: lastWords, unheard: event.outcome === "aborted" });
    isInATurn = Boolean(reply.for_model);
    hasStopped = !reply.for_model;
    const entry = { type: "custom_message", ...message(reply.for_model, false) };
    return reply.for_model && { entries: [...event.entries, entry], continue: true };
  });

  pi.on("agent_settled", async ({ aborted }) => {
    isInATurn = false;
    if (aborted || !hasStopped) await send("interrupt");
  });

  pi.on("session_shutdown", ({ reason }) => link?.close({ reason: reason === "quit" ? "exit" : "resume" }));
}

// A client of `agentmail mcp`, for a CLI whose own would not tell the server which conversation it serves.
class McpClient {
  calls = new Map();
  count = 0;

  constructor(folder, variables) {
    Object.assign(this, { folder, variables });
  }

  async request(method, params, signal) {
    await (this.ready ??= this.start());
    return this.exchange(method, params, signal);
  }

  close() {
    this.child?.stdin.end();
  }

  async start() {
    const [program, ...words] = SETUP.mcp;
    const env = { ...process.env, ...this.variables };
    this.child = spawn(program, words, { cwd: this.folder, env, stdio: ["pipe", "pipe", "ignore"], windowsHide: true });
    const fail = () => {
      this.ready = undefined; // the next call starts another
      for (const settle of this.calls.values()) settle({ error: { message: "agentmail's MCP server has ended" } });
    };
    this.child.on("error", fail).on("close", fail);
    this.child.stdin.on("error", () => {});
    createInterface({ input: this.child.stdout }).on("line", (line) => {
      try {
        const answer = JSON.parse(line);
        this.calls.get(answer.id)?.(answer);
      } catch {
        this.child.kill();
      }
    });
    const clientInfo = { name: "agentmail-plugin", version: "1" };
    await this.exchange("initialize", { protocolVersion: "2025-06-18", capabilities: {}, clientInfo });
    this.write({ method: "notifications/initialized" });
  }

  write(message) {
    this.child.stdin.write(`${JSON.stringify({ jsonrpc: "2.0", ...message })}\n`);
  }

  async exchange(method, params, signal) {
    const id = ++this.count;
    const cancel = () => {
      this.write({ method: "notifications/cancelled", params: { requestId: id } });
      this.calls.get(id)({ error: { message: "the call was cancelled" } });
    };
    signal?.addEventListener("abort", cancel);
    const { result, error } = await new Promise((resolve) => {
      this.calls.set(id, resolve);
      this.write({ id, method, params });
    });
    signal?.removeEventListener("abort", cancel);
    this.calls.delete(id);
    if (error) throw new Error(error.message);
    return result;
  }
}

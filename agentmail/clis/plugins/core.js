// What every plugin shares: a link to one agentmail process, which makes all the decisions.
// `SETUP` stands above this, and the part for one CLI below. agentmail/session/bridge.py describes the lines.
import { spawn } from "node:child_process";
import { createInterface } from "node:readline";

const PATIENCE_MS = 20_000;
const RESTART_AFTER_MS = [200, 2_000, 20_000];
const SETTLES_MAIL = ["prompt", "stop", "interrupt"];

// The user's settings and the project's may both have this file. Of those two, the later one serves.
globalThis[Symbol.for("agentmail.owners")] ??= new Map();
const owners = globalThis[Symbol.for("agentmail.owners")];

class Link {
  // `tell(text, isFault)` shows the person a line. `wake(line)` starts a turn, or throws why it cannot.
  // `variables` are added to those of the process.
  static open(folder, conversation, { tell, wake, variables }) {
    const key = `${folder}\n${conversation}`;
    owners.get(key)?.shut();
    const link = Object.assign(new Link(), { key, folder, conversation, tell, wake, variables });
    owners.set(key, link);
    return link;
  }

  queue = Promise.resolve();
  restarts = 0;
  textsGiven = 0;
  textsHeard = 0;
  hasLostAReply = true; // an earlier link may have

  // Resolves to the reply, and never rejects. After a fault the reply is empty, and the CLI goes on.
  send(name, fields = {}) {
    const event = { hook_event_name: name, session_id: this.conversation, cwd: this.folder, ...fields };
    this.queue = this.queue.then(() => this.exchange(event)).catch((error) => this.complain(error));
    return this.queue;
  }

  // Call this as a request goes to the model, which then has all the replies and the tools' results so far.
  asksTheModel() {
    this.preparesARequest()();
  }

  // For a request that may yet be dropped with no word. Call the result once the model answers.
  preparesARequest() {
    const given = this.textsGiven;
    return () => {
      this.textsHeard = Math.max(this.textsHeard, given);
    };
  }

  async close(fields) {
    if (this.isClosing) return;
    this.isClosing = true;
    await this.send("end", fields);
    this.shut();
  }

  shut() {
    if (owners.get(this.key) === this) owners.delete(this.key);
    this.isClosing = this.isClosed = true;
    this.child?.stdin.end();
  }

  async exchange(event) {
    if (this.isClosed) return {};
    let answer = await this.ask(event);
    if (answer.died) answer = await this.ask(event);
    if (answer.error) throw new Error(answer.error);
    if (SETTLES_MAIL.includes(event.hook_event_name)) this.hasLostAReply = false;
    if (event.hook_event_name !== "relink") this.restarts = 0;
    this.complaint = undefined;
    const hasAResult = event.tool_response !== undefined && !event.agent_id;
    if (answer.reply.for_model || hasAResult) this.textsGiven++;
    if (answer.reply.for_person) this.show(answer.reply.for_person, false);
    return answer.reply;
  }

  async ask(event) {
    const isCaughtUp = this.textsHeard === this.textsGiven && !this.hasLostAReply;
    const line = JSON.stringify({ event: { ...event, caught_up: isCaughtUp } });
    this.child ??= this.start();
    const child = this.child;
    const timer = setTimeout(() => this.drop(child, "its process does not answer", false), PATIENCE_MS);
    const answer = await new Promise((resolve) => {
      this.answer = resolve;
      child.stdin.write(`${line}\n`);
    });
    clearTimeout(timer);
    this.answer = undefined;
    if (answer.error) this.hasLostAReply = true;
    return answer;
  }

  start() {
    const [program, ...words] = SETUP.command;
    const env = { ...process.env, ...this.variables };
    // In a session of its own it gets none of the terminal's signals. It ends when its input does.
    const child = spawn(program, words, { cwd: this.folder, env, detached: process.platform !== "win32", windowsHide: true });
    let lastWords = "";
    child.on("error", (error) => this.drop(child, error.message));
    child.on("close", (code, signal) => this.drop(child, lastWords || `its process ended with ${signal ?? code}`));
    child.stdin.on("error", () => {}); // "close" follows
    createInterface({ input: child.stderr }).on("line", (line) => (lastWords = line));
    createInterface({ input: child.stdout }).on("line", (line) => this.read(child, line));
    for (const handle of [child, child.stdin, child.stdout, child.stderr]) handle.unref?.();
    return child;
  }

  async read(child, line) {
    if (child !== this.child) return;
    let message;
    try {
      message = JSON.parse(line);
    } catch {
      message = undefined;
    }
    if (message?.reply || message?.error) return this.answer?.(message);
    if (!message?.wake) return this.drop(child, "its process wrote something that is no answer");
    let refusal = "";
    try {
      await this.wake(message.wake);
    } catch (error) {
      refusal = error?.message || String(error);
    }
    child.stdin.write(`${JSON.stringify({ woken: !refusal, refusal })}\n`);
  }

  drop(child, why, died = true) {
    if (child !== this.child) return;
    this.child = undefined;
    child.kill("SIGKILL");
    if (this.answer) this.answer({ error: why, died });
    else if (!this.isClosing) this.complain(new Error(why));
    // An idle agent has no event to start another process, and only that process can wake it.
    const delay = RESTART_AFTER_MS[this.restarts++];
    if (delay) setTimeout(() => this.child || this.isClosing || this.send("relink"), delay).unref?.();
  }

  complain(error) {
    const text = `agentmail failed: ${error.message}. If mail stops coming, run \`agentmail doctor\`.`;
    if (text !== this.complaint) this.show(text, true);
    this.complaint = text;
    return {};
  }

  async show(text, isFault) {
    try {
      await this.tell(text, isFault);
    } catch {
      if (isFault) console.error(text);
    }
  }
}

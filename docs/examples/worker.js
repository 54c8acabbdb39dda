// A worker on the stdio protocol: it answers each message in capitals.
// Run: AGENTMAIL_NAME=shouter node worker.js
const { spawn } = require("node:child_process");
const { createInterface } = require("node:readline");

function start(...args) {
  const child = spawn("agentmail", args, { stdio: ["pipe", "pipe", "inherit"] });
  child.on("exit", (code) => process.exit(code ?? 1)); // 4 if the team was aborted
  return { write: (line) => child.stdin.write(line + "\n"), lines: createInterface({ input: child.stdout })[Symbol.asyncIterator]() };
}

async function main() {
  const inbox = start("receive", "--follow", "--ack");
  const outbox = start("send", "--batch");
  for await (const line of inbox.lines) {
    const job = JSON.parse(line);
    outbox.write(JSON.stringify({ reply_to: job.id, payload: String(job.payload).toUpperCase(), key: job.id }));
    const { value } = await outbox.lines.next();
    if (value === undefined) return; // the exit handler gives the code
    if (JSON.parse(value).error) throw new Error(value);
    inbox.write(job.id); // only now is the job marked read
  }
}

main();

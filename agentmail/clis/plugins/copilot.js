// Copilot CLI. Its hooks tell of every event, so this only wakes it. Each of its sessions runs this as a process.
import { joinSession } from "@github/copilot-sdk/extension";

const LOOK_EVERY_MS = 1_000;
const session = await joinSession({});
let link;

// A session stays alive when the person leaves it for another, with no event to say so.
async function isOnScreen() {
  const foreground = await session.connection.sendRequest("session.getForeground", {});
  return foreground.sessionId === session.sessionId;
}

async function wake(prompt) {
  if (!(await isOnScreen())) throw new Error("it shows another session");
  await session.send({ prompt });
}

const tell = (text, isFault) => session.log(text, { level: isFault ? "error" : "info" });

// Only the session on the screen keeps a link, since an agent has one waiter.
async function look() {
  if (!(await isOnScreen().catch(() => false))) {
    link?.close();
    link = undefined;
  } else if (!link) {
    link = Link.open(process.cwd(), session.sessionId, { tell, wake });
    link.send("relink");
  }
}

setInterval(look, LOOK_EVERY_MS).unref();
// By either of these, a hook has told agentmail whose session this is.
for (const event of ["user.message", "session.idle"]) session.on(event, () => link?.send("relink"));

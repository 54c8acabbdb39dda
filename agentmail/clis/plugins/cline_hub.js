// Cline's hub tells a plugin neither which terminal shows its session, nor when that one leaves. Its log does.
import { readFileSync } from "node:fs";
import { homedir } from "node:os";
import { join } from "node:path";

const DATA = process.env.CLINE_DATA_DIR || join(process.env.CLINE_DIR || join(homedir(), ".cline"), "data");
const BUILD = process.env.CLINE_BUILD_ENV || "production";
const LOG = join(process.env.CLINE_DB_DATA_DIR || join(DATA, "db"), `hub-events-hub-${BUILD}.db`);

// Whatever cannot be read is not known. agentmail then looks for the terminal itself, and types its wakes.
function unlessItFails(read) {
  try {
    return read();
  } catch {
    return undefined;
  }
}

const IS_IN_THE_HUB =
  unlessItFails(() => JSON.parse(readFileSync(join(DATA, "locks", "hub", `${BUILD}.json`))).pid) === process.pid;

function lastEvent(where, ...values) {
  const { Database } = process.getBuiltinModule("bun:sqlite");
  const log = new Database(LOG, { readonly: true });
  try {
    const row = log.query(`SELECT * FROM hub_events WHERE ${where} ORDER BY sequence DESC`).get(...values);
    return row && { ...row, ...JSON.parse(row.envelope_json) };
  } finally {
    log.close();
  }
}

// Returns nothing until the log has it, which is a moment after the plugin's setup.
function terminalOf(session) {
  if (!IS_IN_THE_HUB) return { pid: process.pid };
  return unlessItFails(() => {
    const moves = "session_id = ? AND event IN ('session.created', 'session.attached', 'session.detached')";
    const { event, sequence, payload } = lastEvent(moves, session);
    if (event === "session.detached") return undefined;
    const client = payload.clientId ?? payload.session.createdByClientId;
    const arrival = lastEvent("session_id IS NULL AND event = 'hub.client.registered' AND instr(envelope_json, ?)", client);
    return { client, sequence, pid: arrival.payload.metadata.pid };
  });
}

function hasLeft({ client, sequence, pid }, session) {
  if (!IS_IN_THE_HUB) return false;
  const leaving = "session_id = ? AND event = 'session.detached' AND sequence > ? AND instr(envelope_json, ?)";
  const isRunning = unlessItFails(() => process.kill(pid, 0));
  return !isRunning || Boolean(unlessItFails(() => lastEvent(leaving, session, sequence, client)));
}

// An editor built on the protocol's official library. It has a plan proposed, approves it, and loads the session again.
// Its arguments are the agent's command line. It prints what it saw as JSON, and fails on a message that breaks the schema.
import { spawn } from "node:child_process";
import { createRequire } from "node:module";
import { Readable, Writable } from "node:stream";

import * as acp from "@agentclientprotocol/sdk";
import Ajv from "ajv/dist/2020.js";

const schema = createRequire(import.meta.url)("@agentclientprotocol/sdk/schema/v1/schema.json");
const ajv = new Ajv({ strict: false, validateFormats: false }).addSchema(schema, "acp");
const seen = { updates: [], requests: [], replayed: [], faults: [] };

function checked(type, value) {
  if (!ajv.validate(`acp#/$defs/${type}`, value)) seen.faults.push(`${type}: ${ajv.errorsText()}`);
  return value;
}

// The library is lenient with what it reads, so the agent's own bytes are what is checked.
function checkLines(output) {
  for (const { method, params } of output.trim().split("\n").map(JSON.parse)) {
    if (method === "session/update") checked("SessionNotification", params);
    if (method === "session/request_permission") checked("RequestPermissionRequest", params);
  }
}

async function withAgent(updates, work) {
  const agent = spawn(process.argv[2], process.argv.slice(3), { stdio: ["pipe", "pipe", "inherit"] });
  const [wire, copy] = Readable.toWeb(agent.stdout).tee();
  const output = new Response(copy).text();
  await acp
    .client({ name: "test editor" })
    .onNotification(acp.methods.client.session.update, ({ params }) => void updates.push(params.update))
    .onRequest(acp.methods.client.session.requestPermission, ({ params }) => {
      seen.requests.push(params);
      return { outcome: { outcome: "selected", optionId: params.options.find((it) => it.kind === "allow_once").optionId } };
    })
    .connectWith(acp.ndJsonStream(Writable.toWeb(agent.stdin), wire), async (connection) => {
      const greeting = { protocolVersion: acp.PROTOCOL_VERSION, clientCapabilities: {} };
      checked("InitializeResponse", await connection.request(acp.methods.agent.initialize, greeting));
      await work((method, params) => connection.request(acp.methods.agent.session[method], params));
    });
  agent.stdin.end();
  checkLines(await output);
}

const place = { cwd: process.cwd(), mcpServers: [] };
let sessionId;
await withAgent(seen.updates, async (ask) => {
  ({ sessionId } = checked("NewSessionResponse", await ask("new", place)));
  await ask("setMode", { sessionId, modeId: "plan" });
  const prompt = [{ type: "text", text: "Add a greeting" }];
  seen.stopReason = checked("PromptResponse", await ask("prompt", { sessionId, prompt })).stopReason;
});
await withAgent(seen.replayed, async (ask) => {
  seen.listed = checked("ListSessionsResponse", await ask("list", { cwd: place.cwd })).sessions.length;
  checked("LoadSessionResponse", await ask("load", { sessionId, ...place }));
});
console.log(JSON.stringify(seen));

import assert from "node:assert/strict";
import { PassThrough } from "node:stream";
import { text } from "node:stream/consumers";
import { test } from "node:test";
import { CALL, clientOf, RESULT, serve, STAFF } from "./harness.js";

/** Sends one call to a server that answers once its input has ended, and returns what each side got. */
async function session(t, claims) {
  const { address } = await serve(t, "--config", STAFF);
  const body = new PassThrough();
  const findings = [];
  let server = "";
  const relayed = await clientOf(t, address, { profile: "staff" }).relay({
    body,
    claims,
    onForward: (bytes) => (server += bytes),
    onForwardEnd: () => body.end(server && `${RESULT}\n`),
    onFinding: ({ rule }, kind) => findings.push([kind, rule]),
  });
  assert.equal(relayed.ok, true, relayed.cause);
  await relayed.sendClient(Buffer.from(`${CALL}\n`));
  await relayed.endClient();
  const client = await text(relayed.body);
  return { relayed, server, client, findings };
}

test("a relay forwards a call that the claims allow", async (t) => {
  const { relayed, server, client } = await session(t, { roles: ["admin"] });
  assert.deepEqual([server, client], [`${CALL}\n`, `${RESULT}\n`]);
  assert.deepEqual([relayed.refusals, relayed.summary.delivered, relayed.summary.edited], [[], 1, 0]);
});

test("a relay answers a denied call, and does not forward it", async (t) => {
  const { relayed, server, client, findings } = await session(t, { roles: [] });
  assert.equal(server, "");
  const { id, error } = JSON.parse(client);
  assert.deepEqual([id, error.data.reason], [7, "POLICY_DENIED"]);
  assert.deepEqual(findings, [["refusal", "admins-only"]]);
  assert.equal(relayed.refusals[0].rule, "admins-only");
});

test("a relay that cannot start", async (t) => {
  const client = clientOf(t, (await serve(t)).address, { profile: "nonesuch" });
  await assert.rejects(client.relay({ body: [] }), /onForward/);
  const refusal = await client.relay({ body: [], onForward: assert.fail, onForwardEnd: assert.fail });
  assert.match(refusal.cause.message, /nonesuch/);
});

// A caller's own delay does not use up the settle window.
import assert from "node:assert/strict";
import { writeFileSync } from "node:fs";
import { PassThrough } from "node:stream";
import { test } from "node:test";
import { setImmediate } from "node:timers/promises";
import { protect } from "mcpverdict";
import { CALL, clientOf, event, listen, PROGRESS, RESULT, scratch, send, serve, SSE_TYPE } from "./harness.js";

// Blocks the event loop for many settle windows. A longer stall or a slower machine cannot change a result.
const stall = () => Atomics.wait(new Int32Array(new SharedArrayBuffer(4)), 0, 0, 50);

test("none of 1,000 doubled answers is delivered at 300 concurrent calls", async (t) => {
  const config = `${scratch(t)}/config.yaml`;
  writeFileSync(config, "profiles: {default: {settle: 1ms}}");
  const { address } = await serve(t, "--config", config);
  let handled = 0;
  const { port } = await listen(t, protect(clientOf(t, address, { deadlineMs: 100_000 }), async (_, response) => {
    response.writeHead(200, SSE_TYPE);
    for (const data of [RESULT, PROGRESS, RESULT]) {
      response.write(event(data));
      await setImmediate();
    }
    if (handled++ % 100 === 0) stall();
    response.end();
  }));
  const calls = Array(1000).keys();
  const bodies = [];
  await Promise.all(Array.from({ length: 300 }, async () => {
    while (!calls.next().done) bodies.push((await send(port)).body);
  }));
  assert.equal(bodies.filter((body) => body.includes('"result"')).length, 0);
  assert.equal(bodies.filter((body) => body.includes("DUPLICATE_RESPONSE")).length, 1000);
});

test("a blocked event loop on stdio", async (t) => {
  const { client } = await serve(t);
  const body = new PassThrough();
  async function answerTwice() {
    body.write(`${RESULT}\n`);
    for (let turn = 0; turn < 4; turn++) {
      await setImmediate();
      stall();
    }
    body.write(`${RESULT}\n`);
  }
  const relayed = await client.relay({ body, onForward: answerTwice, onForwardEnd() {} });
  t.after(relayed.cancel);
  await relayed.sendClient(Buffer.from(`${CALL}\n`));
  const { value } = await relayed.body[Symbol.asyncIterator]().next();
  assert.match(String(value), /DUPLICATE_RESPONSE/);
});

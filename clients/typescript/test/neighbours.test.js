import assert from "node:assert/strict";
import { once } from "node:events";
import { test } from "node:test";
import { createGunzip } from "node:zlib";
import compression from "compression";
import express from "express";
import session from "express-session";
import { middleware, protect } from "mcpverdict";
import { begin, CALL, event, JSON_TYPE, listen, PROGRESS, RESULT, send, sendRaw, serve, SSE_TYPE } from "./harness.js";

const answer = (_, response) => response.writeHead(200, JSON_TYPE).end(RESULT);

test("earlier compression does not hold up progress", { timeout: 20_000 }, async (t) => {
  const app = express().use(compression(), middleware((await serve(t)).client), (_, response) => {
    response.writeHead(200, SSE_TYPE).write(event(PROGRESS));
    response.flush();
  });
  const response = await begin((await listen(t, app)).port, { headers: { "accept-encoding": "gzip" } });
  const [first] = await once(response.pipe(createGunzip()), "data");
  response.destroy();
  assert.equal(String(first), event(PROGRESS));
});

test("the handler is asked not to compress", async (t) => {
  let offer;
  const app = express().use(middleware((await serve(t)).client), (request, response) => {
    offer = request.headers["accept-encoding"];
    answer(request, response);
  });
  await send((await listen(t, app)).port, { headers: { "accept-encoding": "gzip" } });
  assert.equal(offer, "identity");
});

test("express-session can end a response that has begun", async (t) => {
  const sessions = session({ secret: "test", resave: true, saveUninitialized: true });
  const { port } = await listen(t, express().use(middleware((await serve(t)).client), sessions, answer));
  const { body, headers } = await send(port);
  assert.equal(body, RESULT);
  assert.match(headers["set-cookie"][0], /^connect\.sid=/);
});

test("a proxy is not told to delete the checked headers", async (t) => {
  let seen;
  const { port } = await listen(t, protect((await serve(t)).client, (request, response) => answer((seen = request), response)));
  assert.equal((await send(port, { headers: { connection: "mcp-name" } })).body, RESULT);
  assert.deepEqual([seen.headers["mcp-name"], seen.headers.connection], ["echo", undefined]);
});

test("early hints do not go round the guard", async (t) => {
  const { port } = await listen(t, protect((await serve(t)).client, (request, response) => {
    response.writeEarlyHints({ link: "</a>; rel=preload", "mcp-session-id": "secret" }, () => answer(request, response));
  }));
  assert.match(await sendRaw(port, ["POST /mcp HTTP/1.1", "Content-Type: application/json"], CALL), /^HTTP\/1\.1 200 /);
});

import assert from "node:assert/strict";
import { test } from "node:test";
import { setImmediate } from "node:timers/promises";
import * as modern from "@modelcontextprotocol/client";
import { NodeStreamableHTTPServerTransport, toNodeHandler } from "@modelcontextprotocol/node";
import { Client as LegacyClient } from "@modelcontextprotocol/sdk/client/index.js";
import { StreamableHTTPClientTransport as LegacyTransport } from "@modelcontextprotocol/sdk/client/streamableHttp.js";
import { createMcpHandler, McpServer } from "@modelcontextprotocol/server";
import express from "express";
import { middleware, protect, verdictOf } from "mcpverdict";
import { z } from "zod";
import { CALL, listen, sendRaw, serve } from "./harness.js";

const identity = { name: "test", version: "1" };
const call = { name: "echo", arguments: { text: "météo" } };

function echoServer() {
  const server = new McpServer(identity);
  server.registerTool("echo", { inputSchema: z.object({ text: z.string() }) }, ({ text }) => ({ content: [{ type: "text", text }] }));
  return server;
}

async function connect(t, era, port) {
  const url = new URL(`http://127.0.0.1:${port}/mcp`);
  const [client, transport] = era === "modern"
    ? [new modern.Client(identity, { versionNegotiation: { mode: "auto" } }), new modern.StreamableHTTPClientTransport(url)]
    : [new LegacyClient(identity), new LegacyTransport(url)];
  await client.connect(transport);
  t.after(() => client.close());
  return client;
}

const frameworks = {
  "node:http": protect,
  Express: (client, handler) => express().use(middleware(client), express.json(), (request, response) => handler(request, response, request.body)),
};

for (const [framework, wrap] of Object.entries(frameworks)) {
  for (const [era, version] of [["modern", "2026-07-28"], ["legacy", "2025-11-25"]]) {
    test(`${framework} serves the ${era} client`, async (t) => {
      const handler = toNodeHandler(createMcpHandler(echoServer));
      const calls = [];
      const { port } = await listen(t, wrap((await serve(t)).client, (request, ...rest) => {
        if (request.headers["mcp-name"] === "echo") calls.push(verdictOf(request).protocolVersion);
        return handler(request, ...rest);
      }));
      const client = await connect(t, era, port);
      assert.deepEqual((await client.listTools()).tools.map(({ name }) => name), ["echo"]);
      assert.equal((await client.callTool(call)).content[0].text, "météo");
      assert.deepEqual(calls, [version]);

      const lines = ["POST /mcp HTTP/1.1", "Content-Type: application/json", "Mcp-Method: tools/call", "Mcp-Method: tools/call"];
      assert.match(await sendRaw(port, lines, CALL), /^HTTP\/1.1 400 (?=.*"code":-32020).*DUPLICATE_HEADER/s);
    });

    test(`${framework} gives the ${era} client one error for a doubled response`, async (t) => {
      const server = createMcpHandler(echoServer);
      async function doubling(request, options) {
        const response = await server.fetch(request, options);
        if (request.headers.get("mcp-name") !== "echo") return response;
        const body = await response.text();
        const frame = body.startsWith("{") ? `data: ${body}\n\n` : body;
        return new Response(frame + frame, { headers: { "content-type": "text/event-stream" } });
      }
      const { port } = await listen(t, wrap((await serve(t)).client, toNodeHandler({ fetch: doubling })));
      await assert.rejects((await connect(t, era, port)).callTool(call), { code: -32603, data: { reason: "DUPLICATE_RESPONSE" } });
    });
  }
}

test("the transport with sessions reads the body itself, after async middleware", async (t) => {
  const transport = new NodeStreamableHTTPServerTransport({ sessionIdGenerator: () => "session" });
  await echoServer().connect(transport);
  t.after(() => transport.close());
  const listener = protect((await serve(t)).client, (request, response) => transport.handleRequest(request, response));
  const { port } = await listen(t, (...pair) => setImmediate().then(() => listener(...pair)));
  assert.equal((await (await connect(t, "legacy", port)).callTool(call)).content[0].text, "météo");
});

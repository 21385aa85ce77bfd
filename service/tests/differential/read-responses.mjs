// Reads streams with the official TypeScript client. response_readers_test.go describes the output.
import { createRequire } from "node:module";
import { createInterface } from "node:readline";

const require = createRequire(new URL("../../../clients/typescript/", import.meta.url));
const { ReadBuffer, StreamableHTTPClientTransport } = require("@modelcontextprotocol/client");

function readLines(body, onmessage) {
  const buffer = new ReadBuffer();
  buffer.append(body);
  for (;;) {
    try {
      const message = buffer.readMessage();
      if (message === null) return;
      onmessage(message);
    } catch {
      // The stdio transport reports a bad line and reads on.
    }
  }
}

async function readHTTP(mediaType, body, onmessage) {
  const transport = new StreamableHTTPClientTransport(new URL("http://localhost/mcp"), {
    fetch: async () => new Response(body, { headers: { "content-type": mediaType } }),
    reconnectionOptions: { maxRetries: 0 },
  });
  transport.onmessage = onmessage;
  await transport.start();
  await new Promise((done) => {
    const sent = transport.send({ jsonrpc: "2.0", id: "unanswered", method: "ping" }, { onRequestStreamEnd: done });
    if (mediaType === "application/json") sent.then(done, done);
  });
}

async function read({ mediaType, body }) {
  const keys = [];
  // The client looks for the request under Number(id), and for a subscription under the string.
  const onmessage = ({ id, method }) => {
    if (method === undefined && id !== undefined) keys.push(Number.isFinite(Number(id)) ? Number(id) : id);
  };
  const bytes = Buffer.from(body, "base64");
  await (mediaType ? readHTTP(mediaType, bytes, onmessage) : readLines(bytes, onmessage));
  return keys;
}

for await (const line of createInterface({ input: process.stdin })) {
  const readings = [];
  for (const stream of JSON.parse(line)) readings.push(await read(stream));
  console.log(JSON.stringify(readings));
}

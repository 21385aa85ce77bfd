// Reads request bodies with JSON.parse. request_readers_test.go describes the output.
import { createInterface } from "node:readline";

const paths = Object.entries(JSON.parse(process.argv[2]));
// As in Request.json(), a byte order mark is dropped and bad UTF-8 is replaced.
const decoder = new TextDecoder();

function typed(value) {
  if (value === undefined || value === null) return "";
  // Go would turn an unpaired surrogate into U+FFFD, and hide a difference.
  if (typeof value === "string") return `s${value.replace(/\p{Cs}/gu, (unit) => `\\u${unit.charCodeAt(0).toString(16)}`)}`;
  if (typeof value === "boolean") return `v${value}`;
  return Number.isInteger(value) && Math.abs(value) < 1e18 ? `v${BigInt(value)}` : "?";
}

function read(body) {
  let parsed;
  try {
    parsed = JSON.parse(decoder.decode(body));
  } catch {
    return null;
  }
  const find = (message, path) => path.reduce((value, step) => value?.[step], message);
  return [parsed].flat().map((message) => Object.fromEntries(paths.map(([name, path]) => [name, typed(find(message, path))])));
}

for await (const line of createInterface({ input: process.stdin })) {
  console.log(JSON.stringify(JSON.parse(line).map((body) => read(Buffer.from(body, "base64")))));
}

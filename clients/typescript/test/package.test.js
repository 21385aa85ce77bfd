import assert from "node:assert/strict";
import { execFile } from "node:child_process";
import { once } from "node:events";
import { cpSync, existsSync, mkdirSync, readFileSync, rmSync, symlinkSync, writeFileSync } from "node:fs";
import { basename } from "node:path";
import { test } from "node:test";
import { promisify } from "node:util";
import { RESULT, root, scratch, send, serve } from "./harness.js";

const source = `${root}/clients/typescript`;
const snippets = [...readFileSync(`${source}/README.md`, "utf8").matchAll(/```js\n(.*?)```/gs)].map((match) => match[1]);
const env = { ...process.env, npm_config_prefer_offline: "true", npm_config_audit: "false", npm_config_fund: "false" };
const run = async (cwd, program, ...args) => (await promisify(execFile)(program, args, { cwd, env })).stdout;

function copy(folder) {
  const target = `${folder}/clone/clients/typescript`;
  cpSync(source, target, { recursive: true, filter: (path) => !["node_modules", "dist"].includes(basename(path)) });
  return target;
}

async function installAndCall(folder, clone, address) {
  const project = `${folder}/project`;
  mkdirSync(project);
  writeFileSync(`${project}/package.json`, '{"type":"module"}');
  await run(project, "npm", "install", "--install-links", clone);
  rmSync(clone, { recursive: true });
  for (const file of ["LICENSE", "dist/index.d.ts"]) assert.ok(existsSync(`${project}/node_modules/mcpverdict/${file}`), file);
  writeFileSync(`${project}/call.js`, snippets[2]);
  env.MCPVERDICT_ADDRESS = address;
  assert.equal(await run(project, process.execPath, "call.js"), `Content-Type,application/json mcp-method,ping\n${RESULT}`);
  return project;
}

test("the lock file names no registry", () => {
  assert.doesNotMatch(readFileSync(`${source}/package-lock.json`, "utf8"), /"resolved"/);
});

test("one command installs from a clone, and runs the README's snippets", async (t) => {
  const [folder, { address }] = [scratch(t), await serve(t)];
  const clone = copy(folder);
  const project = await installAndCall(folder, clone, address);

  assert.equal(snippets.length, 3);
  symlinkSync(`${source}/node_modules/express`, `${project}/node_modules/express`);
  Object.assign(process.env, { MCPVERDICT_ADDRESS: address, PORT: "0" });
  for (const [index, snippet] of snippets.slice(0, 2).entries()) {
    writeFileSync(`${project}/server${index}.js`, snippet);
    const { server } = await import(`${project}/server${index}.js`);
    t.after(() => server.close().closeAllConnections());
    if (!server.listening) await once(server, "listening");
    assert.equal((await send(server.address().port)).body, RESULT);
    assert.equal((await send(server.address().port, { headers: { "mcp-name": "other" } })).status, 400);
  }
});

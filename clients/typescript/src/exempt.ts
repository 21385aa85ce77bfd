/** Exact paths, or a predicate. Neither sees the query. */
export type ExemptPaths = readonly string[] | ((path: string) => boolean);

// What every router reads alike. A test of a prefix must see nothing else,
// since /oauth/../mcp or /oauth/..;/mcp could reach the MCP endpoint.
const PLAIN_PATH = /^\/(\.*[\w~!$&'()*+,=:@-][\w.~!$&'()*+,=:@-]*(\/|$))*$/;

export function exemptTest(exempt: ExemptPaths = []): (target: string) => boolean {
  // A string also has includes(), and would exempt each of its prefixes.
  if (typeof exempt === "string") throw new TypeError("exempt must be an array of paths, or a function.");
  return (target) => {
    const [path] = target.split("?", 1);
    if (typeof exempt !== "function") return exempt.includes(path);
    // The promise of an async predicate is truthy, whatever it resolves to.
    return PLAIN_PATH.test(path) && exempt(path) === true;
  };
}

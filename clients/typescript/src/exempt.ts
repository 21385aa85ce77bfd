/** Exact paths, or a predicate. Neither sees the query. */
export type ExemptPaths = readonly string[] | ((path: string) => boolean);

// Routers disagree on dot segments, escapes, backslashes, parameters and empty segments,
// so a path with any of them could look exempt here and reach the MCP handler.
const AMBIGUOUS = /^(?!\/)|[%\\#;]|\/\/|\/\.\.?(?:\/|$)/;

export function exemptTest(exempt: ExemptPaths = []): (target: string) => boolean {
  // A string also has includes(), and would exempt each of its prefixes.
  if (typeof exempt === "string") throw new TypeError("exempt must be an array of paths, or a function.");
  return (target) => {
    const [path] = target.split("?", 1);
    if (AMBIGUOUS.test(path)) return false;
    // The promise of an async predicate is truthy, whatever it resolves to.
    return typeof exempt === "function" ? exempt(path) === true : exempt.includes(path);
  };
}

import type { EventEmitter } from "node:events";
import type { OutgoingHttpHeader, OutgoingHttpHeaders, ServerResponse } from "node:http";
import { PassThrough } from "node:stream";
import { type HeaderPair, linesOf } from "./headers.js";

type Callback = (error?: Error | null) => void;
type GivenHeaders = OutgoingHttpHeaders | OutgoingHttpHeader[];

/** A response as the handler began it. */
export interface Captured {
  status: number;
  headers: HeaderPair[];
  body: PassThrough;
}

/**
 * Diverts all that a handler writes, while the response goes on behaving as Node's does.
 * `onBreak` is called when a stream that is piped into the response fails.
 */
export function capture(response: ServerResponse, onBegin: (captured: Captured) => void, onBreak: (error: Error) => void): void {
  // Writes that fail are reported to their callbacks.
  const body = new PassThrough().on("error", () => {});
  let begun = false;
  response.once("close", () => body.destroy());

  function writeHead(status: number, message?: string | GivenHeaders, headers?: GivenHeaders): ServerResponse {
    if (begun) throw Object.assign(new Error("Cannot write headers after they are sent"), { code: "ERR_HTTP_HEADERS_SENT" });
    if (typeof message === "string") response.statusMessage = message;
    mergeHeaders(response, typeof message === "string" ? headers : (headers ?? message));
    response.statusCode = status;
    begun = true;
    onBegin({ status, headers: linesOf(response.getHeaders()), body });
    return response;
  }

  function begin(): void {
    // Later middleware hooks writeHead, and expects this call as Node makes it.
    if (!begun) response.writeHead(response.statusCode);
  }

  function write(chunk: string | Uint8Array, encoding?: BufferEncoding | Callback, callback?: Callback): boolean {
    if (typeof encoding === "function") return write(chunk, undefined, encoding);
    if (typeof chunk !== "string" && !(chunk instanceof Uint8Array)) throw new TypeError("A chunk must be a string or bytes.");
    begin();
    // A handler may reuse its buffer after the callback, which comes before the bytes are sent.
    return body.write(typeof chunk === "string" ? Buffer.from(chunk, encoding) : Buffer.from(chunk), callback);
  }

  function end(chunk?: string | Uint8Array | Callback, encoding?: BufferEncoding | Callback, callback?: Callback): ServerResponse {
    if (typeof chunk === "function") return end(undefined, undefined, chunk);
    if (typeof encoding === "function") return end(chunk, undefined, encoding);
    if (callback && response.writableFinished) process.nextTick(callback);
    else if (callback) response.once("finish", callback);
    if (body.writableEnded) return response;
    if (chunk) write(chunk, encoding);
    begin();
    body.end();
    return response;
  }

  const abort = response.destroy.bind(response);
  function destroy(error?: Error): ServerResponse {
    if (!error || response.destroyed) return abort(error);
    onBreak(error);
    return response;
  }

  // The hints' headers would go out before the edits are known.
  function writeEarlyHints(_hints: unknown, callback?: () => void): void {
    if (callback) process.nextTick(callback);
  }

  // express-session calls _implicitHeader whenever Node has sent no head, though the handler may have written one.
  Object.assign(response, { writeHead, writeHeader: writeHead, write, end, destroy, writeEarlyHints, flushHeaders: begin, _implicitHeader: begin });
  Object.defineProperties(response, {
    headersSent: { configurable: true, get: () => begun },
    writableEnded: { configurable: true, get: () => body.writableEnded },
    writableNeedDrain: { configurable: true, get: () => body.writableNeedDrain },
  });
  // The handler must wait for room in the guard, not in the socket.
  for (const method of ["on", "addListener", "prependListener", "off", "removeListener"] as const) {
    const original = (response as EventEmitter)[method].bind(response);
    (response as EventEmitter)[method] = (event: string | symbol, listener: (...values: unknown[]) => void): ServerResponse => {
      if (event === "drain") (body as EventEmitter)[method](event, listener);
      else original(event, listener);
      return response;
    };
  }
}

// As in Node, the headers given to writeHead replace those already set, and may repeat a name.
function mergeHeaders(response: ServerResponse, given: GivenHeaders = {}): void {
  const list: unknown[] = Array.isArray(given) ? given : Object.entries(given ?? {});
  const flat = Array.isArray(list[0]) ? list.flat() : list;
  for (let index = 0; index < flat.length; index += 2) response.removeHeader(flat[index] as string);
  for (let index = 0; index < flat.length; index += 2) response.appendHeader(flat[index] as string, flat[index + 1] as string);
}

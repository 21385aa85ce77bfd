import type { EventEmitter } from "node:events";
import type { OutgoingHttpHeader, OutgoingHttpHeaders, ServerResponse } from "node:http";
import { CapturedBody } from "./body.js";
import { type HeaderPair, linesOf } from "./headers.js";

type Callback = (error?: Error | null) => void;
type GivenHeaders = OutgoingHttpHeaders | OutgoingHttpHeader[];

/** A response as the handler began it. */
export interface Captured {
  status: number;
  headers: HeaderPair[];
  body: CapturedBody;
}

/** How far the handler has come. */
interface Progress {
  begun: boolean;
  body: CapturedBody;
}

const PROGRESS = Symbol("progress");

// All responses share these getters. With getters of its own, V8 would make a response a slow dictionary.
const GETTERS: PropertyDescriptorMap & ThisType<{ [PROGRESS]: Progress }> = {
  headersSent: { configurable: true, get() { return this[PROGRESS].begun; } },
  writableEnded: { configurable: true, get() { return this[PROGRESS].body.ended; } },
  writableNeedDrain: { configurable: true, get() { return this[PROGRESS].body.needsDrain; } },
};

/**
 * Diverts all that a handler writes, while the response goes on behaving as Node's does.
 * `onBreak` is called when a stream that is piped into the response fails.
 */
export function capture(response: ServerResponse, onBegin: (captured: Captured) => void, onBreak: (error: Error) => void): void {
  const body = new CapturedBody();
  const progress: Progress = { begun: false, body };
  response.on("close", () => body.destroy());

  function writeHead(status: number, message?: string | GivenHeaders, headers?: GivenHeaders): ServerResponse {
    if (progress.begun) throw Object.assign(new Error("Cannot write headers after they are sent"), { code: "ERR_HTTP_HEADERS_SENT" });
    if (typeof message === "string") response.statusMessage = message;
    mergeHeaders(response, typeof message === "string" ? headers : (headers ?? message));
    response.statusCode = status;
    progress.begun = true;
    onBegin({ status, headers: linesOf(response.getHeaders()), body });
    return response;
  }

  function begin(): void {
    // Later middleware hooks writeHead, and expects this call as Node makes it.
    if (!progress.begun) response.writeHead(response.statusCode);
  }

  function write(chunk: string | Uint8Array, encoding?: BufferEncoding | Callback, callback?: Callback): boolean {
    if (typeof encoding === "function") return write(chunk, undefined, encoding);
    const bytes = copyOf(chunk, encoding);
    begin();
    return body.stream().write(bytes, callback);
  }

  function end(chunk?: string | Uint8Array | Callback, encoding?: BufferEncoding | Callback, callback?: Callback): ServerResponse {
    if (typeof chunk === "function") return end(undefined, undefined, chunk);
    if (typeof encoding === "function") return end(chunk, undefined, encoding);
    if (callback && response.writableFinished) process.nextTick(callback);
    else if (callback) response.once("finish", callback);
    if (body.ended) return response;
    const last = chunk ? copyOf(chunk, encoding) : undefined;
    begin();
    body.end(last);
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
  Object.assign(response, { writeHead, writeHeader: writeHead, write, end, destroy, writeEarlyHints, flushHeaders: begin, _implicitHeader: begin, [PROGRESS]: progress });
  Object.defineProperties(response, GETTERS);
  // The handler must wait for room in the guard, not in the socket.
  for (const method of ["on", "addListener", "prependListener", "off", "removeListener"] as const) {
    const original = (response as EventEmitter)[method].bind(response);
    (response as EventEmitter)[method] = (event: string | symbol, listener: (...values: unknown[]) => void): ServerResponse => {
      if (event === "drain") (body.stream() as EventEmitter)[method](event, listener);
      else original(event, listener);
      return response;
    };
  }
}

// A handler may reuse its buffer after the callback, which comes before the bytes are sent.
function copyOf(chunk: string | Uint8Array, encoding?: BufferEncoding): Buffer {
  if (typeof chunk === "string") return Buffer.from(chunk, encoding);
  if (chunk instanceof Uint8Array) return Buffer.from(chunk);
  throw new TypeError("A chunk must be a string or bytes.");
}

// As in Node, the headers given to writeHead replace those already set, and may repeat a name.
function mergeHeaders(response: ServerResponse, given: GivenHeaders = {}): void {
  const list: unknown[] = Array.isArray(given) ? given : Object.entries(given ?? {});
  const flat = Array.isArray(list[0]) ? list.flat() : list;
  for (let index = 0; index < flat.length; index += 2) response.removeHeader(flat[index] as string);
  for (let index = 0; index < flat.length; index += 2) response.appendHeader(flat[index] as string, flat[index + 1] as string);
}

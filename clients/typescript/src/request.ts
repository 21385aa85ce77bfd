import type { IncomingMessage } from "node:http";
import { applyEdits, type Edits, headerPairs } from "./headers.js";
import { bodyConsumed, type Refusal, tooLarge } from "./refusal.js";

/**
 * Returns the whole body and leaves it in the request, unread. It resolves to
 * undefined if the client leaves first.
 *
 * Reading to the end would emit "end", which cannot be taken back. So the chunks
 * are taken as the parser pushes them, and are put back in front of the end.
 */
export async function peekBody(request: IncomingMessage, limit: number): Promise<Buffer | Refusal | undefined> {
  if (request.readableDidRead || request.readableEncoding) return bodyConsumed();
  if (request.readableEnded) return Buffer.alloc(0);
  if (request.readableFlowing) return bodyConsumed();
  if (request.destroyed) return undefined;
  const declared = Number(request.headers["content-length"]);
  if (declared > limit) return tooLarge(declared, limit);

  return new Promise((resolve) => {
    const { push } = request;
    const chunks: Buffer[] = [];
    let size = 0;

    function settle(result?: Buffer | Refusal): void {
      request.push = push;
      request.off("close", settle);
      resolve(result);
    }

    function take(chunk: Buffer): void {
      chunks.push(chunk);
      size += chunk.length;
      if (size <= limit) return;
      settle(tooLarge(size, limit));
      // Closing on unread bytes would reset the connection, and lose the refusal.
      request.resume();
    }

    function putBack(): void {
      const body = Buffer.concat(chunks.splice(0));
      if (body.length > 0) request.unshift(body);
      // Web-standard adapters refuse a stream that has been read from, and Node has no public way to undo that.
      (request as unknown as { _readableState: { dataEmitted: boolean } })._readableState.dataEmitted = false;
      settle(body);
    }

    request.on("close", settle);
    request.push = (chunk: Buffer | null): boolean => {
      if (chunk === null) {
        putBack();
        return request.push(null);
      }
      take(chunk);
      return true;
    };
    // Asking for the exact length does not end the stream.
    if (request.readableLength > 0) take(request.read(request.readableLength));
    if (request.complete && size <= limit) putBack();
  });
}

/** Makes the edits in `headers`, `headersDistinct` and `rawHeaders`. */
export function editRequest(request: IncomingMessage, { set, remove }: Edits): void {
  // A proxy deletes the headers that Connection names, which would undo the edits.
  const edits = { set, remove: [...remove, "connection", "upgrade", "http2-settings"] };
  // Node builds these two on first use from its own count of rawHeaders, so they go first.
  const { headers, headersDistinct } = request;
  for (const name of edits.remove) {
    delete headers[name];
    delete headersDistinct[name];
  }
  for (const [name, value] of edits.set) {
    headers[name] = value;
    headersDistinct[name] = [value];
  }
  request.rawHeaders = applyEdits(headerPairs(request.rawHeaders), edits).flat();
}

/** Java's HTTP client offers h2c on ordinary requests, and node:http answers them over HTTP/1.1. */
export function asksForUpgrade({ headers: { upgrade } }: IncomingMessage): boolean {
  return upgrade !== undefined && upgrade !== "h2c";
}

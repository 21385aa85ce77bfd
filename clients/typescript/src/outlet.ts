import { ServerResponse, STATUS_CODES } from "node:http";
import type { HeaderPair } from "./headers.js";
import type { Reply } from "./refusal.js";

// Without a reason, each abort would build an exception and its stack.
const CLOSED = new Error("The response has closed.");

/** The way to the client. Make it before `capture` replaces the response's methods. */
export class Outlet {
  readonly #response: ServerResponse;
  readonly #original: Pick<ServerResponse, "writeHead" | "flushHeaders" | "write" | "end">;
  readonly #flush?: () => void;
  #closed: boolean;
  #controller?: AbortController;
  #wake?: () => void;

  constructor(response: ServerResponse & { flush?: () => void }) {
    this.#response = response;
    this.#original = {
      writeHead: response.writeHead.bind(response),
      flushHeaders: response.flushHeaders.bind(response),
      write: response.write.bind(response),
      end: response.end.bind(response),
    };
    // Earlier compression middleware adds this, and holds bytes until it is called.
    this.#flush = response.flush?.bind(response);
    response.on("drain", () => this.#wake?.());
    response.on("close", () => {
      this.#closed = true;
      this.#controller?.abort(CLOSED);
      this.#wake?.();
    });
    this.#closed = response.destroyed;
  }

  /** Whether the client has left or the response is complete. */
  get closed(): boolean {
    return this.#closed;
  }

  /** Aborted once the outlet has closed. A signal is costly, and only a stream needs one. */
  get signal(): AbortSignal {
    this.#controller ??= new AbortController();
    if (this.#closed) this.#controller.abort(CLOSED);
    return this.#controller.signal;
  }

  /** Sends a whole reply, or aborts the connection if it is too late for one. */
  reply({ status, headers, body }: Reply): void {
    // The response's own headersSent tells what the handler has done, not what has gone out.
    if (Reflect.get(ServerResponse.prototype, "headersSent", this.#response)) return void this.#response.destroy();
    this.#writeHead(status, [...headers, ["content-length", String(body.length)]]);
    this.#original.end(body);
  }

  /** Sends a guarded response in one write. */
  whole(status: number, headers: HeaderPair[], body: Buffer): void {
    this.#writeHead(status, headers);
    // Earlier middleware may have its end call write, which by now leads to the guard.
    this.#response.cork();
    if (body.length > 0) this.#original.write(body);
    this.#original.end();
    this.#response.uncork();
  }

  async stream(status: number, headers: HeaderPair[], body: AsyncIterable<Buffer>): Promise<void> {
    this.#writeHead(status, headers);
    this.#original.flushHeaders();
    for await (const bytes of body) {
      const hasRoom = this.#original.write(bytes);
      this.#flush?.();
      if (!hasRoom && !this.#closed) await new Promise<void>((resolve) => (this.#wake = resolve));
    }
  }

  /** Ends a streamed response as a whole one. */
  end(): void {
    this.#original.end();
  }

  /** Closes the connection after what has been streamed, so that the client sees that the rest is missing. */
  breakOff(): void {
    if (this.#response.socket) this.#response.socket.destroySoon();
    else this.#response.destroy();
  }

  // Just these lines go out: any that the handler set after its head have not been judged.
  #writeHead(status: number, headers: HeaderPair[]): void {
    const response = this.#response;
    for (const name of response.getHeaderNames()) response.removeHeader(name);
    for (const [name, value] of headers) response.appendHeader(name, value);
    if (status !== response.statusCode) response.statusMessage = STATUS_CODES[status] ?? "";
    this.#original.writeHead(status);
  }
}

import { setImmediate } from "node:timers/promises";
import type { ClientWritableStream } from "@grpc/grpc-js";
import type { ValidateStreamRequest } from "./generated/mcpverdict/v1/validation.js";

const MAX_CHUNK_BYTES = 60 * 1024;
// Bytes that are ready take a few turns of the event loop to come through sockets and streams.
// Turns are counted, not time, since one turn of a busy loop can outlast a settle window.
const QUIET_TURNS = 16;

/** The sending side of a stream. Each send waits for the transport, so nothing queues up. */
export class Sender {
  readonly #call: ClientWritableStream<ValidateStreamRequest>;
  readonly #waiting = new Set<(error: Error) => void>();
  #over?: Error;
  /** The sending of the server's latest bytes. */
  #lastChunk?: Promise<void>;

  constructor(call: ClientWritableStream<ValidateStreamRequest>) {
    this.#call = call;
    // grpc-js does not call back the writes of a call that has ended.
    call.once("status", () => {
      this.#over = new Error("The stream to mcpverdict has ended.");
      for (const reject of this.#waiting) reject(this.#over);
    });
  }

  send(message: ValidateStreamRequest): Promise<void> {
    return new Promise((resolve, reject) => {
      if (this.#over || this.#call.writableEnded) return reject(this.#over ?? new Error("The server's response has ended."));
      this.#waiting.add(reject);
      this.#call.write(message, (error?: Error | null) => {
        this.#waiting.delete(reject);
        if (error) reject(error);
        else resolve();
      });
    });
  }

  async sendBytes(field: "chunk" | "clientChunk", bytes: Uint8Array | string): Promise<void> {
    const whole = typeof bytes === "string" ? Buffer.from(bytes) : Buffer.from(bytes.buffer, bytes.byteOffset, bytes.byteLength);
    for (let start = 0; start < whole.length; start += MAX_CHUNK_BYTES) {
      const sent = this.send({ [field]: whole.subarray(start, start + MAX_CHUNK_BYTES) });
      if (field === "chunk") this.#lastChunk = sent;
      await sent;
    }
  }

  /** Lets a settle window end, once the server's bytes have stopped queuing up. */
  async answerProbe(): Promise<void> {
    let quietTurns = 0;
    while (quietTurns < QUIET_TURNS) {
      const chunk = this.#lastChunk;
      await chunk;
      await setImmediate();
      quietTurns = chunk === this.#lastChunk ? quietTurns + 1 : 0;
    }
    await this.send({ caughtUp: {} });
  }
}

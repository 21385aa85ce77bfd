import { PassThrough } from "node:stream";

const EMPTY = Buffer.alloc(0);

/** The bytes that a handler writes. Most come whole with the end, so a stream is made only when one is needed. */
export class CapturedBody {
  #stream?: PassThrough;
  #onlyChunk?: Buffer;
  #destroyed = false;

  /** The whole body, if it came with the end and no stream has it. */
  get onlyChunk(): Buffer | undefined {
    return this.#onlyChunk;
  }

  get ended(): boolean {
    return this.#stream ? this.#stream.writableEnded : this.#onlyChunk !== undefined;
  }

  get needsDrain(): boolean {
    return this.#stream?.writableNeedDrain ?? false;
  }

  stream(): PassThrough {
    if (this.#stream) return this.#stream;
    // Writes that fail are reported to their callbacks.
    this.#stream = new PassThrough().on("error", () => {});
    if (this.#onlyChunk) this.#stream.end(this.#onlyChunk);
    this.#onlyChunk = undefined;
    if (this.#destroyed) this.#stream.destroy();
    return this.#stream;
  }

  end(last: Buffer = EMPTY): void {
    if (this.ended) return;
    if (!this.#stream && !this.#destroyed) {
      this.#onlyChunk = last;
      return;
    }
    // A destroyed stream would not count as ended if the bytes came with the end.
    if (last.length > 0) this.stream().write(last);
    this.stream().end();
  }

  destroy(): void {
    this.#destroyed = true;
    this.#stream?.destroy();
  }
}

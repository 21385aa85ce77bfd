import { type Claims, encodeClaims } from "./claims.js";
import type { Finding } from "./generated/mcpverdict/v1/finding.js";
import { ExchangeKind, type ValidateStreamResponse } from "./generated/mcpverdict/v1/validation.js";
import { type Connection, type Guarded, MAX_KEPT_FINDINGS, type ResponseToGuard, startStream, toOpen } from "./guard.js";
import type { Refusal } from "./refusal.js";

/** A stdio session. `body` is the server's output, and the callbacks are called as the result's `body` is read. */
export interface SessionToRelay extends Pick<ResponseToGuard, "body" | "settleMs" | "signal"> {
  /** What the gateway has verified about the client. */
  claims?: Claims;
  /** Gets the only bytes that the server may get. It is not awaited: the server may be waiting for its output to be read. */
  onForward: (bytes: Buffer) => void;
  /** No forward follows. End the server's input. */
  onForwardEnd: () => void;
  /** Called for each refusal, violation and note as it comes. */
  onFinding?: (finding: Finding, kind: "refusal" | "violation" | "note") => void;
}

/** A stdio session whose two directions both go through the service. Give the client's bytes to `sendClient`. */
export interface Relayed extends Guarded {
  /** Why lines of the client's were not forwarded: the first 1000. `body` already answers them. */
  refusals: Finding[];
  /** Says that the client's input has ended. The server's output may go on. */
  endClient(): Promise<void>;
}

export async function relay(connection: Connection, session: SessionToRelay): Promise<Relayed | Refusal> {
  const { claims, settleMs, onForward, onForwardEnd, onFinding } = session;
  if (!onForward || !onForwardEnd) throw new TypeError("A relay needs onForward and onForwardEnd.");
  const refusals: Finding[] = [];

  function onEvent({ forward, forwardEnd, refusal }: ValidateStreamResponse): void {
    if (forward) onForward(forward);
    if (forwardEnd) onForwardEnd();
    if (!refusal) return;
    if (refusals.length < MAX_KEPT_FINDINGS) refusals.push(refusal);
    onFinding?.(refusal, "refusal");
  }

  const stdio = toOpen({ exchange: { kind: ExchangeKind.STDIO }, settleMs }, connection.profile);
  const started = await startStream(connection, { ...stdio, relay: true, claims: encodeClaims(claims) }, session, onEvent);
  if (!started.ok) return started;
  // A copy would miss the summary, which is set on this object when the body ends.
  return Object.assign(started.guarded, { refusals, endClient: () => started.send({ clientEnd: {} }) });
}

import { type Finding, Reason } from "./generated/mcpverdict/v1/finding.js";
import type { HeaderPair } from "./headers.js";

/** A complete HTTP response, to be sent as it is. */
export interface Reply {
  status: number;
  headers: HeaderPair[];
  body: Buffer;
}

/** The traffic must not be forwarded. */
export interface Refusal {
  ok: false;
  finding: Finding;
  reply: Reply;
  notes: Finding[];
  /** Why there was no judgement. It is for logs, and is not in the reply. */
  cause?: unknown;
}

const INVALID_REQUEST = -32600;
const INTERNAL_ERROR = -32603;

// The id is JSON text, or empty if there is none.
function refusal(status: number, code: number, reason: Reason, message: string, details: object = {}, id = ""): Refusal {
  const error = { code, message, data: { reason: reason.replace("REASON_", ""), ...details } };
  return {
    ok: false,
    finding: { reason, message, header: "", headerValues: [], pointer: "", id, rule: "" },
    reply: {
      status,
      headers: [["content-type", "application/json"]],
      body: Buffer.from(`{"jsonrpc":"2.0","id":${id || "null"},"error":${JSON.stringify(error)}}`),
    },
    notes: [],
  };
}

export function unavailable(cause: unknown): Refusal {
  return { ...refusal(503, INTERNAL_ERROR, Reason.UNAVAILABLE, "The gateway cannot check MCP traffic now."), cause };
}

export function tooLarge(value: number, limit: number, id: string): Refusal {
  const message = `The body has at least ${value} bytes, and the limit is ${limit}.`;
  return refusal(413, INVALID_REQUEST, Reason.LIMIT_EXCEEDED, message, { value, limit }, id);
}

export function bodyConsumed(): Refusal {
  const message = "An earlier middleware has consumed the body, so it cannot be checked. Put mcpverdict before body parsers.";
  return refusal(503, INTERNAL_ERROR, Reason.UNAVAILABLE, message);
}

export function upgradeRefused(): Refusal {
  return refusal(400, INVALID_REQUEST, Reason.INVALID_MESSAGE, "A protocol upgrade cannot be checked.");
}

export function handlerFailed(cause: unknown): Refusal {
  return { ...refusal(500, INTERNAL_ERROR, Reason.MISSING_RESPONSE, "The server failed before it answered."), cause };
}

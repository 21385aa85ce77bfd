export { Client, type ClientOptions, type RequestToValidate, type Verdict } from "./client.js";
export type { ExemptPaths } from "./exempt.js";
export { type Finding, Reason } from "./generated/mcpverdict/v1/finding.js";
export { type Exchange, ExchangeKind, type Message, MessageKind, type Summary } from "./generated/mcpverdict/v1/validation.js";
export type { Guarded, ResponseToGuard } from "./guard.js";
export { applyEdits, type Edits, headerPairs, type HeaderPair, type HeaderPairs } from "./headers.js";
export { middleware, type MiddlewareOptions, protect, protectUpgrade, verdictOf } from "./middleware.js";
export type { Refusal, Reply } from "./refusal.js";
export type { Relayed, SessionToRelay } from "./relay.js";

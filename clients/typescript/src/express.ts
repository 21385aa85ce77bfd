import type { IncomingMessage, ServerResponse } from "node:http";

interface Application {
  parent?: Application;
  use(handler: typeof lastErrorHandler): unknown;
}

const extended = new WeakSet<Application>();
const listeners = new WeakMap<ServerResponse, (error: unknown) => void>();

/**
 * Calls `listener` with an error that comes after the response's headers and that the application leaves unhandled.
 * Express would destroy the socket. It shows errors only to later handlers, so one is added at the application's end.
 */
export function onLateExpressError(request: IncomingMessage & { app?: Application }, response: ServerResponse, listener: (error: unknown) => void): void {
  let application = request.app;
  if (typeof application?.use !== "function") return;
  while (application.parent) application = application.parent;
  if (!extended.has(application)) application.use(lastErrorHandler);
  extended.add(application);
  listeners.set(response, listener);
}

// Express knows an error handler by its four parameters.
function lastErrorHandler(error: unknown, _request: IncomingMessage, response: ServerResponse, next: (error: unknown) => void): void {
  const listener = listeners.get(response);
  if (listener && response.headersSent) listener(error);
  else next(error);
}

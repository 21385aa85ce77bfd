import { type CallOptions, Metadata, type requestCallback } from "@grpc/grpc-js";

type Start<Reply> = (metadata: Metadata, options: CallOptions, callback: requestCallback<Reply>) => unknown;

/** Makes the unary call that `start` begins, with a deadline. */
export function callUnary<Reply>(deadlineMs: number, start: Start<Reply>): Promise<Reply> {
  return new Promise((resolve, reject) => {
    // grpc-js records a stack for each call in case it fails, which is costly.
    // Reflect.set does not throw where Error is frozen.
    const { stackTraceLimit } = Error;
    Reflect.set(Error, "stackTraceLimit", 0);
    try {
      start(new Metadata(), { deadline: Date.now() + deadlineMs }, (error, reply) => (error ? reject(error) : resolve(reply as Reply)));
    } finally {
      Reflect.set(Error, "stackTraceLimit", stackTraceLimit);
    }
  });
}

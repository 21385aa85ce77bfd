package mcpverdict;

import java.util.concurrent.Executor;
import java.util.concurrent.Executors;

/** Runs short tasks that may block. An idle stream holds no thread. */
final class Threads {
  static final Executor POOL = Executors.newCachedThreadPool(Threads::daemon);

  private Threads() {}

  private static Thread daemon(Runnable task) {
    Thread thread = new Thread(task, "mcpverdict");
    thread.setDaemon(true);
    return thread;
  }
}

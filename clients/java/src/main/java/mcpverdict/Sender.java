package mcpverdict;

import com.google.protobuf.ByteString;
import io.grpc.ClientCall;
import java.io.IOException;
import java.io.InterruptedIOException;
import java.util.concurrent.locks.Condition;
import java.util.concurrent.locks.LockSupport;
import java.util.concurrent.locks.ReentrantLock;
import java.util.function.Function;
import mcpverdict.v1.Validation.Open;
import mcpverdict.v1.Validation.Probe;
import mcpverdict.v1.Validation.ValidateStreamRequest;

/** The sending side of a stream. It keeps messages in order, and waits while the call is full. */
final class Sender {
  /** Keeps a message within one HTTP/2 flow-control window. */
  private static final int MAX_CHUNK = 60 << 10;

  /** A probe is answered after this many steps, so that one pause of the JVM cannot use up all. */
  private static final int IDLE_STEPS = 8;

  private static final long IDLE_STEP_NANOS = 250_000;

  private final ClientCall<ValidateStreamRequest, ?> call;
  private final ReentrantLock lock = new ReentrantLock();
  private final Condition changed = lock.newCondition();
  private boolean ended;
  private int writers;
  private long idleSince = System.nanoTime();
  private long idleBefore;

  Sender(ClientCall<ValidateStreamRequest, ?> call) {
    this.call = call;
  }

  /** Sends the first message, unless the call has already failed: gRPC would then throw. */
  void open(Open open) {
    locked(() -> sendUnlessEnded(ValidateStreamRequest.newBuilder().setOpen(open).build()));
  }

  /** Sends data in chunks. Without wait, gRPC queues what the service cannot take yet. */
  void send(ByteString data, Function<ByteString, ValidateStreamRequest> message, boolean wait)
      throws IOException {
    lock.lock();
    if (writers++ == 0) {
      idleBefore += System.nanoTime() - idleSince;
    }
    try {
      for (int start = 0; start < data.size(); start += MAX_CHUNK) {
        while (wait && !ended && !call.isReady()) {
          changed.await();
        }
        if (ended) {
          throw new IOException("The guarded stream has ended.");
        }
        call.sendMessage(
            message.apply(data.substring(start, Math.min(data.size(), start + MAX_CHUNK))));
      }
    } catch (InterruptedException interrupted) {
      Thread.currentThread().interrupt();
      throw new InterruptedIOException();
    } finally {
      writers--;
      idleSince = System.nanoTime();
      changed.signalAll();
      lock.unlock();
    }
  }

  void wake() {
    locked(() -> {});
  }

  void end() {
    locked(
        () -> {
          if (!ended) {
            ended = true;
            call.halfClose();
          }
        });
  }

  void cancel() {
    locked(
        () -> {
          ended = true;
          call.cancel("The response was abandoned.", null);
        });
  }

  /** Lets a settle window end, on another thread, since a write may be waiting for the receiver. */
  void answerProbe() {
    Threads.POOL.execute(
        () -> {
          for (int step = 0; step < IDLE_STEPS; step++) {
            long enough = idleTime() + IDLE_STEP_NANOS;
            do {
              LockSupport.parkNanos(IDLE_STEP_NANOS);
            } while (idleTime() < enough);
          }
          locked(this::sendCaughtUp);
        });
  }

  private void sendCaughtUp() {
    awaitIdle();
    sendUnlessEnded(
        ValidateStreamRequest.newBuilder().setCaughtUp(Probe.getDefaultInstance()).build());
  }

  private void sendUnlessEnded(ValidateStreamRequest message) {
    if (!ended) {
      call.sendMessage(message);
    }
  }

  /** Waits until no write is held back, and returns how long the stream has had none in all. */
  private long idleTime() {
    lock.lock();
    try {
      awaitIdle();
      return idleBefore + System.nanoTime() - idleSince;
    } finally {
      lock.unlock();
    }
  }

  private void awaitIdle() {
    while (!ended && (writers > 0 || !call.isReady())) {
      changed.awaitUninterruptibly();
    }
  }

  private void locked(Runnable action) {
    lock.lock();
    try {
      action.run();
      changed.signalAll();
    } finally {
      lock.unlock();
    }
  }
}

package mcpverdict;

import com.google.protobuf.ByteString;
import io.grpc.ClientCall;
import io.grpc.Metadata;
import io.grpc.Status;
import java.io.IOException;
import java.time.Duration;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.ExecutionException;
import java.util.concurrent.TimeUnit;
import java.util.concurrent.TimeoutException;
import mcpverdict.v1.FindingOuterClass.Finding;
import mcpverdict.v1.Validation.Head;
import mcpverdict.v1.Validation.Open;
import mcpverdict.v1.Validation.Summary;
import mcpverdict.v1.Validation.ValidateStreamRequest;
import mcpverdict.v1.Validation.ValidateStreamResponse;

/** One response under guard: write what the server sends, and deliver what the listener gets. */
public final class Guard implements AutoCloseable {
  /** Gets a stream's events one at a time. To block here slows the server. To throw cancels. */
  public interface Listener {
    /** Gives the status to answer with, and the edits for the server's headers. */
    default void head(Head head) throws IOException {}

    /** Gives the only bytes that the client may get. Write and flush them. */
    void release(ByteString bytes) throws IOException;

    /** Reports a broken rule. The releases already allow for it. */
    default void violation(Finding finding) {}

    /** Reports something irregular. */
    default void note(Finding finding) {}

    /** Says that {@link Guard#isReady} may have become true. */
    default void ready() {}
  }

  private final ClientCall<ValidateStreamRequest, ValidateStreamResponse> call;
  private final Listener listener;
  private final Sender sender;
  private final CompletableFuture<Head> head = new CompletableFuture<>();
  private final CompletableFuture<Summary> summary = new CompletableFuture<>();

  Guard(ClientCall<ValidateStreamRequest, ValidateStreamResponse> call, Listener listener) {
    this.call = call;
    this.listener = listener;
    this.sender = new Sender(call);
  }

  void start(Open open, Duration timeout) throws Refusal {
    call.start(new Receiver(), new Metadata());
    sender.open(open);
    call.request(1);
    try {
      listener.head(head.get(timeout.toNanos(), TimeUnit.NANOSECONDS));
    } catch (InterruptedException
        | ExecutionException
        | TimeoutException
        | IOException
        | RuntimeException failure) {
      if (failure instanceof InterruptedException) {
        Thread.currentThread().interrupt();
      }
      fail(failure);
      throw Refusal.unavailable(failure);
    }
    call.request(1);
  }

  /** Hands over the server's bytes, cut anywhere and still compressed. It waits until ready. */
  public void write(ByteString bytes) throws IOException {
    write(bytes, true);
  }

  void write(ByteString bytes, boolean wait) throws IOException {
    sender.send(bytes, chunk -> ValidateStreamRequest.newBuilder().setChunk(chunk).build(), wait);
  }

  /** Hands over a stdio client's bytes. Call it before the server gets them. */
  public void writeClient(ByteString bytes) throws IOException {
    sender.send(
        bytes, chunk -> ValidateStreamRequest.newBuilder().setClientChunk(chunk).build(), true);
  }

  /** Reports whether the service can take more bytes now. */
  public boolean isReady() {
    return call.isReady();
  }

  /** Says that the server's response has ended or broken off. Releases may follow. */
  public void end() {
    sender.end();
  }

  /** Completes after the last release. If it fails, abort the client's connection. */
  public CompletableFuture<Summary> summary() {
    return summary.copy();
  }

  /** Cancels the stream if it has not ended, as when the client has left. */
  @Override
  public void close() {
    if (!summary.isDone()) {
      fail(new IOException("The guarded stream was closed."));
    }
  }

  private void fail(Throwable cause) {
    sender.cancel();
    head.completeExceptionally(cause);
    summary.completeExceptionally(cause);
  }

  private final class Receiver extends ClientCall.Listener<ValidateStreamResponse> {
    private Summary totals;

    @Override
    public void onMessage(ValidateStreamResponse message) {
      if (summary.isDone()) {
        return;
      }
      if (head.isDone()) {
        receive(message);
      } else if (message.hasHead()) {
        head.complete(message.getHead());
      } else {
        fail(new IOException("The service did not begin with a head."));
      }
    }

    private void receive(ValidateStreamResponse message) {
      try {
        switch (message.getEventCase()) {
          case RELEASE -> listener.release(message.getRelease());
          case VIOLATION -> listener.violation(message.getViolation());
          case NOTE -> listener.note(message.getNote());
          case PROBE -> sender.answerProbe();
          case SUMMARY -> totals = message.getSummary();
          default -> {}
        }
        call.request(1);
      } catch (IOException | RuntimeException failure) {
        fail(failure);
      }
    }

    @Override
    public void onReady() {
      sender.wake();
      listener.ready();
    }

    @Override
    public void onClose(Status status, Metadata trailers) {
      if (!status.isOk()) {
        fail(status.asException());
      } else if (totals == null) {
        fail(new IOException("The stream has no summary."));
      } else {
        sender.end();
        summary.complete(totals);
      }
    }
  }
}

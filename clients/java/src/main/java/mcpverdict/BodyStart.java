package mcpverdict;

import com.google.protobuf.ByteString;
import jakarta.servlet.AsyncContext;
import jakarta.servlet.AsyncEvent;
import jakarta.servlet.AsyncListener;
import jakarta.servlet.ReadListener;
import jakarta.servlet.ServletInputStream;
import jakarta.servlet.ServletRequest;
import java.io.IOException;
import java.util.concurrent.atomic.AtomicBoolean;

/** Reads the start of a body that is too large, for its id. A blocking read has no deadline. */
final class BodyStart implements ReadListener, AsyncListener {
  static final int MAX_BYTES = 64 << 10;
  private static final long WAIT_MILLIS = 1000;

  interface Reply {
    void send(ByteString start) throws IOException;
  }

  private final ServletInputStream input;
  private final AsyncContext async;
  private final Reply reply;
  private final ByteString.Output start = ByteString.newOutput();
  private final AtomicBoolean answered = new AtomicBoolean();

  private BodyStart(ServletInputStream input, AsyncContext async, Reply reply) {
    this.input = input;
    this.async = async;
    this.reply = reply;
  }

  /** Gives reply what comes in time, and then ends the response. */
  static void read(ServletRequest request, Reply reply) throws IOException {
    BodyStart reader = new BodyStart(request.getInputStream(), request.startAsync(), reply);
    reader.async.setTimeout(WAIT_MILLIS);
    reader.async.addListener(reader);
    reader.input.setReadListener(reader);
  }

  private void answer() throws IOException {
    if (answered.compareAndSet(false, true)) {
      try {
        reply.send(start.toByteString());
      } finally {
        async.complete();
      }
    }
  }

  @Override
  public void onDataAvailable() throws IOException {
    byte[] buffer = new byte[8 << 10];
    while (start.size() < MAX_BYTES && !input.isFinished() && input.isReady()) {
      start.write(buffer, 0, Math.max(0, input.read(buffer)));
    }
    if (start.size() >= MAX_BYTES) {
      answer();
    }
  }

  @Override
  public void onAllDataRead() throws IOException {
    answer();
  }

  @Override
  public void onTimeout(AsyncEvent event) throws IOException {
    answer();
  }

  /** The client has left, and the container ends the response. */
  @Override
  public void onError(Throwable failure) {}

  @Override
  public void onError(AsyncEvent event) {}

  @Override
  public void onComplete(AsyncEvent event) {}

  @Override
  public void onStartAsync(AsyncEvent event) {}
}

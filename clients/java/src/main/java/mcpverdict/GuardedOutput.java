package mcpverdict;

import com.google.protobuf.ByteString;
import jakarta.servlet.ServletOutputStream;
import jakarta.servlet.WriteListener;
import java.io.IOException;
import java.util.concurrent.atomic.AtomicBoolean;

/** The handler's body. It is buffered as a container's is, and then goes to the service. */
final class GuardedOutput extends ServletOutputStream {
  private final GuardedExchange exchange;
  private final ByteString.Output buffer = ByteString.newOutput();
  private final AtomicBoolean awaitsReady = new AtomicBoolean();
  private volatile WriteListener listener;
  private volatile boolean ended;
  private volatile int bufferSize;

  GuardedOutput(GuardedExchange exchange, int bufferSize) {
    this.exchange = exchange;
    this.bufferSize = bufferSize;
  }

  @Override
  public void write(int value) throws IOException {
    write(new byte[] {(byte) value}, 0, 1);
  }

  @Override
  public synchronized void write(byte[] bytes, int offset, int count) throws IOException {
    if (ended || exchange.isOver()) {
      throw new IOException("The response has ended.");
    }
    buffer.write(bytes, offset, count);
    if (buffer.size() >= bufferSize) {
      flush();
    }
  }

  @Override
  public synchronized void flush() throws IOException {
    if (!ended) {
      send(listener == null);
    }
  }

  private void send(boolean wait) throws IOException {
    ByteString bytes = buffer.toByteString();
    buffer.reset();
    exchange.begin().write(bytes, wait);
  }

  @Override
  public void close() {
    end();
    exchange.closeAfterLastRelease();
  }

  /** Sends what is left. A failure shows in the exchange's outcome. */
  synchronized void end() {
    if (ended) {
      return;
    }
    ended = true;
    try {
      send(false);
      exchange.begin().end();
    } catch (IOException failure) {
      exchange.cancel(failure);
    }
  }

  synchronized void discard() {
    buffer.reset();
  }

  int bufferSize() {
    return bufferSize;
  }

  void bufferSize(int size) {
    bufferSize = size;
  }

  @Override
  public boolean isReady() {
    if (listener == null || exchange.isReady()) {
      return true;
    }
    awaitsReady.set(true);
    ready(); // The stream may have drained since the first look.
    return false;
  }

  @Override
  public void setWriteListener(WriteListener listener) {
    if (this.listener != null) {
      throw new IllegalStateException("A write listener is already set.");
    }
    this.listener = listener;
    exchange.callBack(listener::onWritePossible, listener::onError);
  }

  void ready() {
    if (exchange.isReady() && awaitsReady.compareAndSet(true, false)) {
      exchange.callBack(listener::onWritePossible, listener::onError);
    }
  }

  void failed(Throwable cause) {
    if (listener != null) {
      listener.onError(cause);
    }
  }
}

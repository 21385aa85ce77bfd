package mcpverdict;

import jakarta.servlet.AsyncContext;
import jakarta.servlet.AsyncEvent;
import jakarta.servlet.AsyncListener;
import jakarta.servlet.ServletContext;
import jakarta.servlet.ServletException;
import jakarta.servlet.ServletRequest;
import jakarta.servlet.ServletResponse;
import java.io.IOException;
import java.lang.System.Logger.Level;
import java.util.List;
import java.util.Objects;
import java.util.concurrent.CopyOnWriteArrayList;
import java.util.concurrent.TimeoutException;
import java.util.concurrent.atomic.AtomicBoolean;
import java.util.function.Consumer;

/** The handler's view of one asynchronous cycle, which completes only after the last release. */
final class GuardedAsync implements AsyncContext {
  private record Registration(
      AsyncListener listener, ServletRequest request, ServletResponse response) {}

  private interface Notice {
    void give(AsyncListener listener, AsyncEvent event) throws IOException;
  }

  private final GuardedExchange exchange;
  private final AsyncContext container;
  private final List<Registration> listeners = new CopyOnWriteArrayList<>();

  /** Set once the container has been told to complete or dispatch, or has completed. */
  private final AtomicBoolean over = new AtomicBoolean();

  private volatile boolean completing;

  /** Set while the container reports a timeout or an error, and waits for no other thread. */
  private volatile boolean interrupted;

  GuardedAsync(GuardedExchange exchange, AsyncContext container) {
    this.exchange = exchange;
    this.container = container;
    container.addListener(new Events());
  }

  @Override
  public void complete() {
    completing = true;
    exchange.end().whenComplete((summary, failure) -> leaveUnlessInterrupted());
  }

  void leaveUnlessInterrupted() {
    if (!interrupted) {
      leave();
    }
  }

  /** The Servlet API can abort a response only by an exception in a dispatch. */
  private void leave() {
    if (!over.compareAndSet(false, true)) {
      return;
    }
    try {
      if (exchange.prepareAbort()) {
        container.dispatch();
      } else {
        container.complete();
      }
    } catch (IllegalStateException ended) {
      ValidationFilter.LOG.log(Level.DEBUG, "The container has ended the response already.", ended);
    }
  }

  /** Tells the listeners of the cycle before that this one has begun. */
  void follow(GuardedAsync earlier) {
    earlier.tell(AsyncListener::onStartAsync, this, null);
  }

  private void tell(Notice notice, AsyncContext context, Throwable cause) {
    for (Registration entry : listeners) {
      try {
        notice.give(
            entry.listener(), new AsyncEvent(context, entry.request(), entry.response(), cause));
      } catch (IOException | RuntimeException failure) {
        ValidationFilter.LOG.log(Level.WARNING, "An AsyncListener failed.", failure);
      }
    }
  }

  @Override
  public void dispatch() {
    dispatchBy(AsyncContext::dispatch);
  }

  @Override
  public void dispatch(String path) {
    dispatchBy(context -> context.dispatch(path));
  }

  @Override
  public void dispatch(ServletContext target, String path) {
    dispatchBy(context -> context.dispatch(target, path));
  }

  private void dispatchBy(Consumer<AsyncContext> dispatch) {
    if (completing || !over.compareAndSet(false, true)) {
      throw new IllegalStateException("The asynchronous cycle has ended.");
    }
    dispatch.accept(container);
  }

  @Override
  public ServletRequest getRequest() {
    return container.getRequest();
  }

  @Override
  public ServletResponse getResponse() {
    return container.getResponse();
  }

  @Override
  public boolean hasOriginalRequestAndResponse() {
    return false;
  }

  @Override
  public void start(Runnable task) {
    container.start(
        () -> {
          try {
            task.run();
          } catch (RuntimeException | Error failure) {
            if (!exchange.hasBegun()) {
              exchange.detach();
              throw failure;
            }
            exchange.handlerFailed(failure);
            complete();
          }
        });
  }

  @Override
  public void addListener(AsyncListener listener) {
    addListener(listener, null, null);
  }

  @Override
  public void addListener(
      AsyncListener listener, ServletRequest request, ServletResponse response) {
    listeners.add(new Registration(listener, request, response));
  }

  @Override
  public <T extends AsyncListener> T createListener(Class<T> type) throws ServletException {
    return container.createListener(type);
  }

  @Override
  public void setTimeout(long timeout) {
    container.setTimeout(timeout);
  }

  @Override
  public long getTimeout() {
    return container.getTimeout();
  }

  private final class Events implements AsyncListener {
    @Override
    public void onComplete(AsyncEvent event) {
      over.set(true);
      exchange.detach();
      tell(AsyncListener::onComplete, GuardedAsync.this, event.getThrowable());
    }

    @Override
    public void onTimeout(AsyncEvent event) {
      interrupt(AsyncListener::onTimeout, event);
    }

    @Override
    public void onError(AsyncEvent event) {
      if (event.getThrowable() instanceof IOException left) {
        exchange.clientLeft(left);
      }
      interrupt(AsyncListener::onError, event);
    }

    @Override
    public void onStartAsync(AsyncEvent event) {}

    private void interrupt(Notice notice, AsyncEvent event) {
      interrupted = true;
      tell(notice, GuardedAsync.this, event.getThrowable());
      if (over.get()) {
        return;
      }
      // A response that has not begun is left to the container's error handling.
      if (!completing && !exchange.hasBegun()) {
        exchange.detach();
        return;
      }
      if (!completing) {
        exchange.handlerFailed(
            Objects.requireNonNullElseGet(event.getThrowable(), TimeoutException::new));
      }
      exchange.awaitEnd();
      leave();
    }
  }
}

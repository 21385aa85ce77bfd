package mcpverdict;

import jakarta.servlet.ServletException;
import jakarta.servlet.http.HttpServlet;
import jakarta.servlet.http.HttpServletRequest;
import jakarta.servlet.http.HttpServletResponse;
import java.io.IOException;
import java.io.InputStream;
import java.net.URI;
import java.net.http.HttpClient;
import java.net.http.HttpRequest;
import java.net.http.HttpResponse;
import java.util.Collections;
import java.util.Locale;
import java.util.Set;

/** Passes a request to the port's upstream, and streams the response back. */
final class Proxy extends HttpServlet {
  private static final long serialVersionUID = 1;
  private static final Set<String> FRAMING =
      Set.of("connection", "content-length", "transfer-encoding", "upgrade", "expect");
  private static final HttpClient HTTP =
      HttpClient.newBuilder().version(HttpClient.Version.HTTP_1_1).build();

  @Override
  protected void service(HttpServletRequest request, HttpServletResponse response)
      throws IOException, ServletException {
    var target =
        URI.create("http://" + Gateway.front(request).upstream() + request.getRequestURI());
    var body = HttpRequest.BodyPublishers.ofByteArray(request.getInputStream().readAllBytes());
    var forwarded = HttpRequest.newBuilder(target).method(request.getMethod(), body);
    for (String name : Collections.list(request.getHeaderNames())) {
      if (!FRAMING.contains(name.toLowerCase(Locale.ROOT))) {
        Collections.list(request.getHeaders(name)).forEach(value -> forwarded.header(name, value));
      }
    }
    try {
      copy(HTTP.send(forwarded.build(), HttpResponse.BodyHandlers.ofInputStream()), response);
    } catch (InterruptedException interrupted) {
      throw new ServletException(interrupted);
    }
  }

  private static void copy(HttpResponse<InputStream> answer, HttpServletResponse response)
      throws IOException {
    response.setStatus(answer.statusCode());
    answer
        .headers()
        .map()
        .forEach(
            (name, values) -> {
              if (name.equals("content-length") || !FRAMING.contains(name)) {
                values.forEach(value -> response.addHeader(name, value));
              }
            });
    try (InputStream body = answer.body()) {
      byte[] buffer = new byte[16 << 10];
      response.flushBuffer();
      for (int count; (count = body.read(buffer)) >= 0; ) {
        response.getOutputStream().write(buffer, 0, count);
        response.flushBuffer();
      }
    }
  }
}

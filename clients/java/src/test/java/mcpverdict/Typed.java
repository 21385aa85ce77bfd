package mcpverdict;

import com.google.protobuf.ByteString;
import jakarta.servlet.http.HttpServlet;
import jakarta.servlet.http.HttpServletRequest;
import jakarta.servlet.http.HttpServletResponse;
import java.io.IOException;
import java.io.InputStream;
import java.io.OutputStream;
import java.util.ArrayList;
import java.util.List;
import mcpverdict.v1.FindingOuterClass.Finding;
import mcpverdict.v1.Validation.Head;
import mcpverdict.v1.Validation.Mismatch;
import mcpverdict.v1.Validation.ValidateRequest;
import mcpverdict.v1.Validation.ValidateResponse;
import mcpverdict.v1.Validation.ValidateStreamRequest;
import mcpverdict.v1.Validation.ValidateStreamResponse;

/** Gives protobuf messages to the typed client, and answers with what its caller saw. */
final class Typed extends HttpServlet {
  private static final long serialVersionUID = 1;

  @Override
  protected void doPost(HttpServletRequest request, HttpServletResponse response)
      throws IOException {
    Client client = Gateway.front(request).client();
    if (request.getPathInfo().equals("/validate")) {
      validate(client, ValidateRequest.parseFrom(request.getInputStream()))
          .writeTo(response.getOutputStream());
      return;
    }
    try {
      guard(client, request.getInputStream(), response.getOutputStream());
    } catch (Refusal refusal) {
      new Outlet(response).refuse(refusal);
    }
  }

  private static ValidateResponse validate(Client client, ValidateRequest request) {
    ValidateResponse.Builder answer = ValidateResponse.newBuilder();
    try {
      Pass pass = client.validate(request);
      answer.setVerdict(pass.verdict()).addAllNotes(pass.notes());
    } catch (Refusal refusal) {
      answer.setMismatch(
          Mismatch.newBuilder().setFinding(refusal.finding()).setReply(refusal.reply()));
      answer.addAllNotes(refusal.notes());
    }
    return answer.build();
  }

  private static void guard(Client client, InputStream input, OutputStream output)
      throws IOException, Refusal {
    Recorder recorder = new Recorder();
    try (Guard guard =
        client.guard(ValidateStreamRequest.parseDelimitedFrom(input).getOpen(), recorder)) {
      for (ValidateStreamRequest next;
          (next = ValidateStreamRequest.parseDelimitedFrom(input)) != null; ) {
        guard.writeClient(next.getClientChunk());
        guard.write(next.getChunk());
      }
      guard.end();
      var summary = guard.summary().join();
      recorder.add().setSummary(summary);
    }
    for (ValidateStreamResponse.Builder event : recorder.events) {
      event.build().writeDelimitedTo(output);
    }
  }

  private static final class Recorder implements Guard.Listener {
    final List<ValidateStreamResponse.Builder> events = new ArrayList<>();

    ValidateStreamResponse.Builder add() {
      var event = ValidateStreamResponse.newBuilder();
      events.add(event);
      return event;
    }

    @Override
    public void head(Head head) {
      add().setHead(head);
    }

    @Override
    public void release(ByteString bytes) {
      add().setRelease(bytes);
    }

    @Override
    public void violation(Finding finding) {
      add().setViolation(finding);
    }

    @Override
    public void note(Finding finding) {
      add().setNote(finding);
    }
  }
}

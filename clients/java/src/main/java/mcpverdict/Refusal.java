package mcpverdict;

import com.google.protobuf.ByteString;
import java.util.List;
import mcpverdict.v1.FindingOuterClass.Finding;
import mcpverdict.v1.FindingOuterClass.Reason;
import mcpverdict.v1.Validation.HttpReply;
import mcpverdict.v1.Validation.Mismatch;
import mcpverdict.v1.Validation.ValidateResponse;

/**
 * Says that traffic must not be forwarded, and what to answer instead. It has a cause only if
 * nothing could be judged. The cause is for logs: it can name the service's address.
 */
public final class Refusal extends Exception {
  private static final long serialVersionUID = 1;

  private final ValidateResponse answer;

  Refusal(ValidateResponse answer, Throwable cause) {
    // The finding's own message can quote traffic, and exceptions end up in logs.
    super(answer.getMismatch().getFinding().getReason().name(), cause, false, false);
    this.answer = answer;
  }

  /** The rule that was broken, or REASON_UNAVAILABLE. */
  public Finding finding() {
    return answer.getMismatch().getFinding();
  }

  /** The answer for the client, ready as it is. */
  public HttpReply reply() {
    return answer.getMismatch().getReply();
  }

  /** The findings that would not have stopped the request. */
  public List<Finding> notes() {
    return answer.getNotesList();
  }

  static Refusal unavailable(Throwable cause) {
    String message = "The gateway cannot check MCP traffic now.";
    return local(503, -32603, finding(Reason.REASON_UNAVAILABLE, message, ""), "", cause);
  }

  static Refusal consumed() {
    String message = "An earlier filter has consumed the request body, so it cannot be checked.";
    Finding finding = finding(Reason.REASON_UNAVAILABLE, message, "");
    return local(503, -32603, finding, "", new IllegalStateException(message));
  }

  static Refusal unreadable() {
    String message = "The request body could not be read to its end.";
    return local(400, -32700, finding(Reason.REASON_MALFORMED_JSON, message, ""), "", null);
  }

  static Refusal tooLarge(long size, long limit, String id) {
    String message = "The body has at least " + size + " bytes, and the limit is " + limit + ".";
    String data = ",\"value\":" + size + ",\"limit\":" + limit;
    return local(413, -32600, finding(Reason.REASON_LIMIT_EXCEEDED, message, id), data, null);
  }

  private static Finding finding(Reason reason, String message, String id) {
    return Finding.newBuilder().setReason(reason).setMessage(message).setId(id).build();
  }

  /** Makes a refusal in the service's form. The id is JSON text, and no message needs escapes. */
  private static Refusal local(
      int status, int code, Finding finding, String data, Throwable cause) {
    String body =
        "{\"jsonrpc\":\"2.0\",\"id\":%s,\"error\":{\"code\":%s,\"message\":\"%s\",\"data\":{\"reason\":\"%s\"%s}}}"
            .formatted(
                finding.getId().isEmpty() ? "null" : finding.getId(),
                code,
                finding.getMessage(),
                finding.getReason().name().substring("REASON_".length()),
                data);
    HttpReply.Builder reply =
        HttpReply.newBuilder()
            .setStatus(status)
            .addHeaders(Headers.line("content-type", "application/json"))
            .setBody(ByteString.copyFromUtf8(body));
    Mismatch.Builder mismatch = Mismatch.newBuilder().setFinding(finding).setReply(reply);
    return new Refusal(ValidateResponse.newBuilder().setMismatch(mismatch).build(), cause);
  }
}

package mcpverdict;

import java.util.List;
import mcpverdict.v1.FindingOuterClass.Finding;
import mcpverdict.v1.Validation.Verdict;

/**
 * Lets a request pass.
 *
 * @param verdict has the edits, the routing fields, and the exchange for {@link Client#guard}
 * @param notes the findings that did not stop the request
 */
public record Pass(Verdict verdict, List<Finding> notes) {
  /** Leaves out the exchange, which can hold the caller's claims. */
  @Override
  public String toString() {
    return "Pass[" + verdict.getMessagesCount() + " messages, " + notes.size() + " notes]";
  }
}

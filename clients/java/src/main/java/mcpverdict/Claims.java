package mcpverdict;

import com.google.protobuf.ListValue;
import com.google.protobuf.NullValue;
import com.google.protobuf.Struct;
import com.google.protobuf.Value;
import java.net.URI;
import java.net.URL;
import java.time.Instant;
import java.util.Arrays;
import java.util.Collection;
import java.util.Date;
import java.util.Map;

/** Converts what has been verified about a caller to the API's form. */
public final class Claims {
  private Claims() {}

  /**
   * Takes JSON's types, and the times and URLs that JWT libraries put in their place. A time
   * becomes seconds since 1970, as in the token.
   *
   * @throws IllegalArgumentException for any other type
   */
  public static Struct of(Map<?, ?> claims) {
    Struct.Builder struct = Struct.newBuilder();
    claims.forEach((name, claim) -> struct.putFields(name.toString(), value(claim)));
    return struct.build();
  }

  private static Value value(Object claim) {
    Value.Builder value = Value.newBuilder();
    if (claim == null) {
      value.setNullValue(NullValue.NULL_VALUE);
    } else if (claim instanceof Boolean flag) {
      value.setBoolValue(flag);
    } else if (claim instanceof Number number) {
      value.setNumberValue(number.doubleValue());
    } else if (claim instanceof CharSequence || claim instanceof URL || claim instanceof URI) {
      value.setStringValue(claim.toString());
    } else if (claim instanceof Instant time) {
      value.setNumberValue(time.getEpochSecond());
    } else if (claim instanceof Date time) {
      return value(time.toInstant());
    } else if (claim instanceof Map<?, ?> members) {
      value.setStructValue(of(members));
    } else if (claim instanceof Collection<?> items) {
      value.setListValue(
          ListValue.newBuilder().addAllValues(items.stream().map(Claims::value).toList()));
    } else if (claim instanceof Object[] items) {
      return value(Arrays.asList(items));
    } else {
      throw new IllegalArgumentException("A claim cannot be a " + claim.getClass().getName());
    }
    return value.build();
  }
}

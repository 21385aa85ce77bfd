/** What the gateway has verified about the caller, as JSON values. */
export type Claims = Record<string, unknown>;

/** Goes by way of JSON, because protobuf's Struct has no place for values such as a Date. */
export function encodeClaims(claims: Claims | undefined): Claims | undefined {
  return claims && JSON.parse(JSON.stringify(claims));
}

package budget

import "bytes"

// ScanCost estimates from above the memory that judging a body takes besides the body.
// The scanner indexes each member, which has a colon and is at least `"":0,`.
func ScanCost(body []byte) int {
	const negligible, smallestMember, perMember = 64 << 10, 5, 48
	if len(body) <= negligible {
		return 0
	}
	return perMember * min(bytes.Count(body, []byte{':'}), len(body)/smallestMember)
}

// PartsCost estimates from above the memory that header lines, or the nested messages
// of a gRPC message, take once decoded, however short they were on the wire.
func PartsCost(parts int) int {
	const negligible, perPart = 128, 256
	if parts <= negligible {
		return 0
	}
	return perPart * parts
}

package mcp

// Limits are sizes in bytes, and counts. A value that equals its limit passes.
type Limits struct {
	RequestBody   int
	ResponseFrame int
	Nesting       int
	Batch         int
	ID            int
	RoutingValue  int
	HeaderLines   int
}

// LargestRequestBody is the most that RequestBody may be.
const LargestRequestBody = 256 << 20

// DefaultLimits returns the limits that apply unless a profile sets others.
func DefaultLimits() Limits {
	return Limits{
		RequestBody:   16 << 20,
		ResponseFrame: 64 << 20,
		Nesting:       512,
		Batch:         1000,
		ID:            256,
		RoutingValue:  8 << 10,
		HeaderLines:   10_000,
	}
}

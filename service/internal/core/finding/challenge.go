package finding

import "strings"

// BearerError is an error code of RFC 6750. It is empty for a request that had no token.
type BearerError string

// The codes.
const (
	InvalidRequest    BearerError = "invalid_request"
	InvalidToken      BearerError = "invalid_token"
	insufficientScope BearerError = "insufficient_scope"
)

// Challenge returns the value of WWW-Authenticate for the refusal, or nothing if no token
// would help. resourceMetadata is a URL with no quote or backslash, and may be empty.
func (f *Finding) Challenge(resourceMetadata string) string {
	code := f.BearerError
	if f.Scope != "" {
		code = insufficientScope
	} else if f.Reason != Unauthenticated {
		return ""
	}
	var parameters []string
	for _, parameter := range [...][2]string{{"error", string(code)}, {"scope", f.Scope}, {"resource_metadata", resourceMetadata}} {
		if name, value := parameter[0], parameter[1]; value != "" {
			parameters = append(parameters, name+`="`+value+`"`)
		}
	}
	if parameters == nil {
		return `Bearer realm="mcp"` // RFC 6750 asks for at least one.
	}
	return "Bearer " + strings.Join(parameters, ", ")
}

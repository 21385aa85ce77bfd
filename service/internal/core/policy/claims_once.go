package policy

import "google.golang.org/protobuf/types/known/structpb"

// Once returns claims that are decoded at most once, for the rules and the records to share.
// The result is not safe for concurrent use.
func (c Claims) Once() Claims {
	var first struct {
		claims *structpb.Struct
		err    error
		isRead bool
	}
	return func() (*structpb.Struct, error) {
		if !first.isRead {
			first.claims, first.err = c()
			first.isRead = true
		}
		return first.claims, first.err
	}
}

package cases

import (
	"io"
	"testing"
)

// WantNext reads as many bytes as want has, and stops the test if they differ.
func WantNext(t *testing.T, body io.Reader, want string) {
	t.Helper()
	got := make([]byte, len(want))
	if _, err := io.ReadFull(body, got); err != nil || string(got) != want {
		t.Fatalf("read %q (%v), want %q", got, err, want)
	}
}

// WantOneError wants the only answer in an event stream to be an error with the reason.
func WantOneError(t *testing.T, body, reason string) {
	t.Helper()
	answers, err := Answers(Events([]byte(body)))
	if err != nil || len(answers) != 1 || answers[0].Error == nil || answers[0].Error.Data.Reason != reason {
		t.Errorf("got %q (%v), want one error for %s", body, err, reason)
	}
}

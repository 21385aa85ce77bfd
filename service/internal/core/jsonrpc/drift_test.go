package jsonrpc

import "testing"

// The differential test holds this to the real serde_json.
func TestDrifts(t *testing.T) {
	for value, want := range map[Value]bool{
		"9007199254740991.0": true, "-9007199254740991.0": true, "90071992547409910e-1": true,
		"9007199254740991": false, "42.0": false, "4.2e1": false, "1000000000000000.0": false, "100.000000000000000000": false,
		"0.9999999999999999": false, "-0.0": false, "0e99999999999": false, "1e-99999999999": false, "1e400": false,
		`"9007199254740991.0"`: false, "true": false, "": false,
	} {
		if got := value.Drifts(); got != want {
			t.Errorf("%s: got %t, want %t", value, got, want)
		}
	}
}

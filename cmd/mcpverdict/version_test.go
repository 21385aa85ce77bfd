package main

import "testing"

func TestVersionIsTheMostExactKnown(t *testing.T) {
	for _, c := range []struct{ release, module, want string }{
		{"v1.2.3", "v1.2.3+dirty", "v1.2.3"},
		{"", "v1.2.3", "v1.2.3"},
		{"", "(devel)", sourceVersion},
		{"", "", sourceVersion},
	} {
		if got := chooseVersion(c.release, c.module); got != c.want {
			t.Errorf("release %q and module %q give %q, want %q", c.release, c.module, got, c.want)
		}
	}
}

// Package poison makes a use of pooled bytes after their release show in tests. It does
// something only in a build with the tag poison.
package poison

// Bytes overwrites memory that is about to return to a pool.
func Bytes(released []byte) {
	if !enabled {
		return
	}
	for i := range released {
		released[i] = 0xDD
	}
}

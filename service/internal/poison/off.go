//go:build !poison

package poison

const enabled = false

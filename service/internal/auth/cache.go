package auth

import (
	"strings"
	"sync"

	"github.com/mcpverdict/mcpverdict/service/internal/core/policy"
)

// maxCachedBytes bounds the text of the tokens that one profile remembers.
const maxCachedBytes = 2 << 20

// verified is what is remembered of a good token.
type verified struct {
	claims policy.Claims
	// expiry is in seconds since 1970.
	expiry float64
	// signer is the set that had its key. Under any other set it is verified again.
	signer *KeySet
}

// cache spares a token's later calls the check of its signature. The zero value is ready.
type cache struct {
	mutex   sync.RWMutex
	byToken map[string]verified
	bytes   int
}

func (c *cache) get(token string) (verified, bool) {
	c.mutex.RLock()
	defer c.mutex.RUnlock()
	entry, found := c.byToken[token]
	return entry, found
}

// put makes room by forgetting tokens at random.
func (c *cache) put(token string, entry verified) {
	c.mutex.Lock()
	defer c.mutex.Unlock()
	if c.byToken == nil {
		c.byToken = map[string]verified{}
	}
	c.forget(token)
	for other := range c.byToken {
		if c.bytes+len(token) <= maxCachedBytes {
			break
		}
		c.forget(other)
	}
	c.byToken[strings.Clone(token)] = entry // The caller's points into its request.
	c.bytes += len(token)
}

func (c *cache) forget(token string) {
	if _, found := c.byToken[token]; found {
		delete(c.byToken, token)
		c.bytes -= len(token)
	}
}

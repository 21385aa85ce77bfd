package harness

import (
	"crypto/ecdsa"
	"crypto/elliptic"
	"crypto/rand"
	"encoding/json"
	"maps"
	"time"

	"github.com/go-jose/go-jose/v4"
)

// The issuer and the audience of a good token.
const (
	Issuer   = "https://issuer.example"
	Audience = "https://mcp.example/mcp"
)

// SigningKey is a private key of an issuer.
type SigningKey struct{ jose.JSONWebKey }

// NewSigningKey returns a fresh ES256 key.
func NewSigningKey(id string) SigningKey {
	return SigningKey{jose.JSONWebKey{Key: Must(ecdsa.GenerateKey(elliptic.P256(), rand.Reader)), KeyID: id, Algorithm: string(jose.ES256)}}
}

// Token returns a good token of the caller ann, with these claims changed. Nil removes a claim.
func (k SigningKey) Token(changes map[string]any) string {
	claims := map[string]any{"iss": Issuer, "aud": Audience, "sub": "ann", "exp": time.Now().Add(time.Hour).Unix()}
	maps.Copy(claims, changes)
	maps.DeleteFunc(claims, func(_ string, value any) bool { return value == nil })
	return k.Sign(Must(json.Marshal(claims)))
}

// Sign returns a token with any payload.
func (k SigningKey) Sign(payload []byte) string {
	options := (&jose.SignerOptions{}).WithHeader("kid", k.KeyID)
	signer := Must(jose.NewSigner(jose.SigningKey{Algorithm: jose.SignatureAlgorithm(k.Algorithm), Key: k.Key}, options))
	return Must(Must(signer.Sign(payload)).CompactSerialize())
}

// KeySet returns the JSON Web Key Set of the keys' public halves.
func KeySet(keys ...SigningKey) string {
	var set jose.JSONWebKeySet
	for _, key := range keys {
		set.Keys = append(set.Keys, key.Public())
	}
	return string(Must(json.Marshal(set)))
}

package mapping

import (
	"crypto/hmac"
	"crypto/sha256"
	"encoding/hex"
	"fmt"
	"hash"
)

// Key is the secret of the keyed hash. It does not show when printed.
type Key struct {
	newHash func() hash.Hash
}

const shortestKey = 16

// NewKey takes the bytes of secret as they are.
func NewKey(secret string) (Key, error) {
	if len(secret) < shortestKey {
		return Key{}, fmt.Errorf("a key of under %d characters can be guessed; make one with `openssl rand -hex 32`", shortestKey)
	}
	return Key{func() hash.Hash { return hmac.New(sha256.New, []byte(secret)) }}, nil
}

// IsSet is false for the zero Key, which cannot hash.
func (k Key) IsSet() bool { return k.newHash != nil }

// hasher returns a function whose result is valid until its next call.
func (k Key) hasher() func(text []byte) []byte {
	mac := k.newHash()
	var sum, digits []byte
	return func(text []byte) []byte {
		mac.Reset()
		mac.Write(text)
		sum = mac.Sum(sum[:0])
		digits = hex.AppendEncode(digits[:0], sum)
		return digits
	}
}

// Hash gives what a masked value reads: its HMAC-SHA-256, in hexadecimal.
func (k Key) Hash(text string) string { return string(k.hasher()([]byte(text))) }

// Fingerprint tells one key from another, and reveals no more than a hash does.
func (k Key) Fingerprint() string { return k.Hash("\x00berglift")[:16] }

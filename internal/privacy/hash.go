package privacy

import (
	"bytes"
	"crypto/hmac"
	"crypto/sha256"
	"encoding/hex"
	"hash"

	"source-salesforce/internal/rows"
	"source-salesforce/internal/salesforce"
	"source-salesforce/internal/schema"
)

// fingerprintText has bytes that are not UTF-8, so no value has the same hash.
const fingerprintText = "\xffthe fingerprint of a hash_key"

// Fingerprint tells one hash_key from another, and is as hard to reverse as any
// hashed value. It is empty when no rule hashes.
func (p *Policy) Fingerprint() string {
	if p.config.Privacy.HashKey == "" {
		return ""
	}
	return string(p.NewHasher().Append(nil, "string", []byte(fingerprintText))[:16])
}

// Hasher hashes values under hash_key, for one goroutine at a time.
type Hasher struct {
	mac hash.Hash
	sum []byte
}

// NewHasher returns a Hasher.
func (p *Policy) NewHasher() *Hasher {
	return &Hasher{mac: hmac.New(sha256.New, []byte(p.config.Privacy.HashKey))}
}

// Append adds to dst the hash, in lowercase hex, of the canonical text of a value of the type.
func (h *Hasher) Append(dst []byte, fieldType string, text []byte) []byte {
	if fieldType == "email" {
		text = bytes.ToLower(bytes.TrimSpace(text))
	}
	h.mac.Reset()
	h.mac.Write(text)
	h.sum = h.mac.Sum(h.sum[:0])
	return hex.AppendEncode(dst, h.sum)
}

func (h *Hasher) cell(b *rows.Batch, fieldType string, value rows.Cell) rows.Cell {
	start := len(b.Buf)
	b.Buf = h.Append(b.Buf, fieldType, b.Text(value))
	return rows.PlainSpan(start, len(b.Buf))
}

// hashMask hashes every value of a field.
type hashMask struct {
	policy *Policy
	field  *salesforce.Field
}

func (hashMask) Inputs() []*salesforce.Field { return nil }

func (m hashMask) Definition() string { return "hashed:" + m.policy.Fingerprint() }

func (m hashMask) NewRewrite() schema.Rewrite {
	hasher := m.policy.NewHasher()
	return func(b *rows.Batch, value rows.Cell, _ []rows.Cell) rows.Cell {
		return hasher.cell(b, m.field.Type, value)
	}
}

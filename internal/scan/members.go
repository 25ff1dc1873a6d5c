package scan

import "source-salesforce/internal/rows"

// blockBytes is the length up to which a key or a value is copied as one block.
// Most are that short, and a copy of a fixed length needs no call and no guess
// at a length.
const blockBytes = 32

type block = [blockBytes]byte

// Member is one column as a member of a JSON object.
type Member struct {
	key      string
	keyBlock block
	kind     rows.Kind
	// quotes is the number of quotes on each side of a value: 1 or 0.
	quotes int
}

// NewMember takes the key as it is to be written, with its colon and any punctuation before it.
func NewMember(key string, kind rows.Kind) Member {
	member := Member{key: key, kind: kind}
	copy(member.keyBlock[:], key)
	if isQuoted(kind) {
		member.quotes = 1
	}
	return member
}

// AppendMembers appends each member's key, and its cell of the row as AppendCell would.
func AppendMembers(dst []byte, b *rows.Batch, row []rows.Cell, members []Member) []byte {
	const roomBytes = 2*blockBytes + len(`""`)
	members = members[:len(row)]
	for i, cell := range row {
		member := &members[i]
		keyBytes := len(member.key)
		if keyBytes > blockBytes || cap(dst)-len(dst) < roomBytes {
			dst = AppendCell(append(dst, member.key...), b, cell, member.kind)
			continue
		}
		// What a block copies beyond its text is overwritten by what follows, or left past the end of dst.
		room := dst[len(dst) : len(dst)+roomBytes]
		copyBlock((*block)(room), &member.keyBlock)
		if cell.IsNull() {
			dst = append(dst[:len(dst)+keyBytes], "null"...)
			continue
		}
		text := b.Text(cell)
		if len(text) > blockBytes || cap(text) < blockBytes || !cell.Plain() || cell.Misfit() {
			dst = AppendCell(dst[:len(dst)+keyBytes], b, cell, member.kind)
			continue
		}
		start := keyBytes + member.quotes
		room[keyBytes] = '"'
		copyBlock((*block)(room[start:]), (*block)(text[:blockBytes]))
		room[start+len(text)] = '"'
		dst = dst[:len(dst)+start+len(text)+member.quotes]
	}
	return dst
}

// copyBlock goes by halves, as the compiler makes a call of any longer copy.
func copyBlock(to, from *block) {
	type half = [blockBytes / 2]byte
	*(*half)(to[:]) = *(*half)(from[:])
	*(*half)(to[blockBytes/2:]) = *(*half)(from[blockBytes/2:])
}

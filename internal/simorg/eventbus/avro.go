package eventbus

import (
	"encoding/binary"
	"math"
)

// avroWriter appends values in Avro's binary encoding. An event's header and
// body are written at different times, so no whole record is at hand to give
// to the Avro library. The tests have the library read the result.
type avroWriter struct{ bytes []byte }

// long also writes an int, an enum's index and a union's branch.
func (w *avroWriter) long(n int64) { w.bytes = binary.AppendVarint(w.bytes, n) }

func (w *avroWriter) double(f float64) {
	w.bytes = binary.LittleEndian.AppendUint64(w.bytes, math.Float64bits(f))
}

func (w *avroWriter) boolean(b bool) {
	var value byte
	if b {
		value = 1
	}
	w.bytes = append(w.bytes, value)
}

func (w *avroWriter) text(s string) {
	w.long(int64(len(s)))
	w.bytes = append(w.bytes, s...)
}

// list writes an array of strings as one block.
func (w *avroWriter) list(items []string) {
	if len(items) > 0 {
		w.long(int64(len(items)))
		for _, item := range items {
			w.text(item)
		}
	}
	w.long(0)
}

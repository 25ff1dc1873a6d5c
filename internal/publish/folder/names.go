package folder

import (
	"crypto/sha256"
	"fmt"
	"regexp"
	"strings"
)

// maxStemBytes leaves room for an extension within the 255 bytes that file systems allow.
const maxStemBytes = 240

// deviceName matches what Windows opens as a device, whatever the extension.
var deviceName = regexp.MustCompile(`(?i)^(con|prn|aux|nul|com\d|lpt\d) *(\.|$)`)

// fileName gives each table a name of its own within the folder. A table may be
// named after a label, so what any common system would misread is percent-encoded.
func fileName(table, extension string) string {
	var escaped strings.Builder
	for i, b := range []byte(table) {
		misread := b < ' ' || b == 0x7f || strings.IndexByte(`/\:*?"<>|%`, b) >= 0
		if misread || i == 0 && (b == '.' || deviceName.MatchString(table)) {
			fmt.Fprintf(&escaped, "%%%02X", b)
		} else {
			escaped.WriteByte(b)
		}
	}
	stem := escaped.String()
	if len(stem) > maxStemBytes {
		// No escape is spelt %~, so this cannot be another table's name.
		hash := fmt.Sprintf("%%~%.8x", sha256.Sum256([]byte(table)))
		stem = strings.ToValidUTF8(stem[:maxStemBytes-len(hash)], "") + hash
	}
	return stem + "." + extension
}

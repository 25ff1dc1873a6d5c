//go:build !linux

package destination

import "io"

// widenPipe does nothing, since only Linux lets a pipe be resized.
func widenPipe(io.Reader) {}

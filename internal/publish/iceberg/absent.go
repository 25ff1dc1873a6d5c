//go:build !iceberg

package iceberg

import (
	"source-salesforce/internal/fault"
	"source-salesforce/internal/publish"
)

// Parse refuses every Iceberg target.
func Parse(string) (publish.Address, error) {
	return nil, fault.Configf("this binary was built without Iceberg").
		Fix("Run `go install -tags iceberg .` in a clone, or use the release archive or the image.")
}

//go:build !iceberg

package iceberg

import (
	"testing"

	"github.com/stretchr/testify/assert"

	"source-salesforce/internal/fault"
)

func TestABuildWithoutTheTagSaysHowToGetIt(t *testing.T) {
	_, err := Parse("iceberg:http://127.0.0.1:1")

	assert.ErrorContains(t, err, "-tags iceberg")
	assert.Equal(t, fault.Config, fault.KindOf(err))
}

package airbyte

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"source-salesforce/internal/fault"
)

func TestAFailedCheckIsAResultWithItsClass(t *testing.T) {
	var out bytes.Buffer
	require.NoError(t, NewOutput(&out).Checked(fault.Configf("no login").Fix("Log in.")))
	assert.Equal(t, []string{`{"type":"CONNECTION_STATUS","connectionStatus":{"status":"FAILED","message":"no login. Log in."}}`},
		printed(t, &out, "CONNECTION_STATUS"))
	assert.Equal(t, []string{`{"type":"TRACE","trace":{"type":"ERROR","emitted_at":0,"error":{"message":"no login. Log in.","failure_type":"config_error"}}}`},
		printed(t, &out, "TRACE"))
}

func TestACheckGivesNoStatusWhenEveryProblemMayPass(t *testing.T) {
	outage := fault.Transientf("down")
	typo := fault.Configf("misspelt")
	for name, c := range map[string]struct {
		problem error
		want    fault.Kind
	}{
		"an outage":                     {outage, fault.Transient},
		"an outage with context":        {fmt.Errorf("Account: %w", outage), fault.Transient},
		"an outage with two causes":     {fmt.Errorf("Account: %w", fault.Transientf("%w: %w", errors.New("quota"), typo)), fault.Transient},
		"two outages":                   {errors.Join(outage, outage), fault.Transient},
		"a stop":                        {context.Canceled, fault.Transient},
		"an outage, then a wrong value": {errors.Join(outage, typo), fault.Config},
		"a wrong value, then an outage": {errors.Join(typo, outage), fault.Config},
		"an unknown failure":            {errors.New("odd"), fault.System},
	} {
		t.Run(name, func(t *testing.T) {
			var out bytes.Buffer
			err := NewOutput(&out).Checked(c.problem)
			traces := printed(t, &out, "TRACE")
			require.Len(t, traces, 1)
			assert.Contains(t, traces[0], c.want)
			if c.want == fault.Transient {
				require.ErrorIs(t, err, c.problem)
				assert.Empty(t, printed(t, &out, "CONNECTION_STATUS"))
			} else {
				require.NoError(t, err)
				assert.Contains(t, out.String(), `"status":"FAILED"`)
			}
		})
	}
}

package preflight

import (
	"context"
	"log/slog"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"

	"source-salesforce/internal/logs"
	"source-salesforce/internal/salesforce"
)

type countedPermissions struct {
	granted salesforce.Permissions
	calls   int
}

func (c *countedPermissions) Permissions(context.Context) (salesforce.Permissions, error) {
	c.calls++
	return c.granted, nil
}

func TestAPermissionThatHidesRowsIsNamedUnlessTheUserHasIt(t *testing.T) {
	files := []string{"Account", "ContentDocument", "ContentVersion"}
	for name, c := range map[string]struct {
		objects []string
		granted salesforce.Permissions
		want    string
		calls   int
	}{
		"no such object": {[]string{"Account"}, nil, "^$", 0},
		"granted":        {files, salesforce.Permissions{salesforce.QueryAllFiles: true}, "^$", 1},
		"lacking":        {files, salesforce.Permissions{salesforce.ViewAllData: true, salesforce.QueryAllFiles: false}, "^ContentDocument, ContentVersion .*Query All Files.*lacks it$", 1},
		"unknown":        {files, nil, "Query All Files.*does not tell", 1},
		"tokens":         {[]string{"OauthToken"}, salesforce.Permissions{salesforce.QueryAllFiles: true}, "^OauthToken .*Customize Application", 1},
	} {
		var lines []string
		client := &countedPermissions{granted: c.granted}
		WarnOfHiddenRows(t.Context(), client, c.objects, logs.To(func(_ slog.Level, line string) { lines = append(lines, line) }))
		assert.Regexp(t, c.want, strings.Join(lines, "\n"), name)
		assert.Equal(t, c.calls, client.calls, name)
	}
}

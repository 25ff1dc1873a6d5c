package cli_test

import (
	"io/fs"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

var (
	link          = regexp.MustCompile(`\]\(([^):]*?)(?:#([^)]+))?\)`)
	headingLine   = regexp.MustCompile(`(?m)^#+ (.*)$`)
	notInAnchor   = regexp.MustCompile(`[^\w -]`)
	listedMessage = regexp.MustCompile("(?m)^\\| `([^`]+)`")
)

func readPage(t *testing.T, path string) string {
	t.Helper()
	text, err := os.ReadFile(path)
	require.NoError(t, err)
	return string(text)
}

func anchorsOf(page string) (anchors []string) {
	for _, heading := range headingLine.FindAllStringSubmatch(page, -1) {
		anchors = append(anchors, strings.ReplaceAll(notInAnchor.ReplaceAllString(strings.ToLower(heading[1]), ""), " ", "-"))
	}
	return anchors
}

func TestEveryLinkOfTheManualLeadsSomewhereAndTheReadmeHasEveryPage(t *testing.T) {
	t.Parallel()
	const readme = "../../README.md"
	pages, err := filepath.Glob("../../docs/*.md")
	require.NoError(t, err)
	for _, page := range pages {
		assert.Contains(t, readPage(t, readme), "(docs/"+filepath.Base(page)+")")
	}
	for _, page := range append(pages, readme) {
		for _, match := range link.FindAllStringSubmatch(readPage(t, page), -1) {
			target := page
			if match[1] != "" {
				target = filepath.Join(filepath.Dir(page), match[1])
			}
			if assert.FileExists(t, target, page) && match[2] != "" {
				assert.Contains(t, anchorsOf(readPage(t, target)), match[2], page)
			}
		}
	}
}

func TestTroubleshootingListsOnlyMessagesThatTheProgramHas(t *testing.T) {
	t.Parallel()
	var source strings.Builder
	require.NoError(t, filepath.WalkDir("..", func(path string, _ fs.DirEntry, err error) error {
		if err == nil && strings.HasSuffix(path, ".go") && !strings.HasSuffix(path, "_test.go") {
			source.WriteString(readPage(t, path))
		}
		return err
	}))
	messages := listedMessage.FindAllStringSubmatch(readPage(t, "../../docs/troubleshooting.md"), -1)
	require.NotEmpty(t, messages)
	for _, message := range messages {
		found := strings.Contains(source.String(), message[1])
		assert.True(t, found, message[1])
	}
}

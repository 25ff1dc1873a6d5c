package destination

import (
	"os"
	"path/filepath"
	"regexp"
	"strings"

	"source-salesforce/internal/fault"
)

const (
	localDir    = "/local"
	mountRemedy = "Mount a volume at /local and put the file there: in Airbyte set the Helm value global.jobs.kube.localVolume.enabled " +
		"and create the claim airbyte-local-pvc; with Docker pass -v DIR:/local."
)

var notAFile = regexp.MustCompile(`(?i)^(md:|motherduck:|:memory:|[a-z][a-z0-9]+://)`)

// onPlatform reports that Airbyte started this process for a sync.
func onPlatform() bool { return os.Getenv("WORKER_JOB_ID") != "" }

// inImage reports that this process runs in the connector's image.
func inImage() bool { return os.Getenv("AIRBYTE_ENTRYPOINT") != "" }

// locate settles which file Path means.
func (c *config) locate() *fault.Error {
	c.Path = strings.TrimSpace(c.Path)
	switch {
	case c.Path == "":
		return fault.Configf("destination_path is missing").Fix("Set it to the DuckDB file to write, such as /local/salesforce.duckdb.")
	case notAFile.MatchString(c.Path):
		// The rest of such a path may be a token.
		return fault.Configf("destination_path starts with %q, but only a file can be written", notAFile.FindString(c.Path)).
			Fix("Set it to a path, such as /local/salesforce.duckdb.")
	}
	contained := inImage() || onPlatform()
	if contained && !filepath.IsAbs(c.Path) {
		c.Path = filepath.Join(localDir, c.Path)
	}
	c.Path = filepath.Clean(c.Path)
	if !within(c.Path, localDir) {
		return nil
	}
	if _, err := os.Stat(localDir); err != nil || contained && !onVolume(c.Path) {
		return fault.Configf("destination_path %s would vanish with the container, as /local is not mounted", c.Path).Fix(mountRemedy)
	}
	return nil
}

// checkDurable fails for a file outside /local that is in the container's own file system, and so would be lost with it.
func (c *config) checkDurable() error {
	if inImage() && !onVolume(c.Path) {
		return fault.Configf("destination_path %s would vanish with the container, as it is on no mounted volume", c.Path).Fix(mountRemedy)
	}
	return nil
}

func within(path, dir string) bool { return path == dir || strings.HasPrefix(path, dir+"/") }

// onVolume reports whether a mount other than the root holds the path. A system
// that lists no mounts runs no containers.
func onVolume(path string) bool {
	mounts, err := os.ReadFile("/proc/self/mounts")
	return err != nil || mounted(string(mounts), path)
}

func mounted(mounts, path string) bool {
	for line := range strings.Lines(mounts) {
		if fields := strings.Fields(line); len(fields) > 1 && within(path, strings.ReplaceAll(fields[1], `\040`, " ")) {
			return true
		}
	}
	return false
}

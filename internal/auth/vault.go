package auth

import (
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"path/filepath"

	"source-salesforce/internal/config"
	"source-salesforce/internal/fault"
)

const vaultVersion = 1

// vault names the file that holds the successor of a config's refresh token
// when the config cannot be saved. The name comes from that token, so a new
// token in the config is never shadowed.
type vault string

type vaultEntry struct {
	Version      int    `json:"version"`
	RefreshToken string `json:"refresh_token"`
	AccessToken  string `json:"access_token"`
	InstanceURL  string `json:"instance_url"`
	SessionNote  string `json:"session_note"`
}

func vaultFor(c config.Credentials) vault {
	return vault("token-" + digest(c.LoginURL, c.ClientID, c.RefreshToken) + ".json")
}

// vaultDirs lists the places for vaults, best first. The last serves a user with no home.
func vaultDirs() []string {
	temporary := filepath.Join(os.TempDir(), fmt.Sprintf("source-salesforce-%d", os.Getuid()))
	if dir, err := os.UserConfigDir(); err == nil {
		return []string{filepath.Join(dir, "source-salesforce"), temporary}
	}
	return []string{temporary}
}

func makeVaultDir() (string, error) {
	var failures error
	for _, dir := range vaultDirs() {
		err := os.MkdirAll(dir, 0o700)
		if err == nil && !isPrivate(dir) {
			err = fmt.Errorf("%s is not private to this user", dir)
		}
		if err == nil {
			return dir, nil
		}
		failures = errors.Join(failures, err)
	}
	return "", failures
}

// find returns the vault's path, or "" where there is none.
func (v vault) find() string {
	for _, dir := range vaultDirs() {
		path := filepath.Join(dir, string(v))
		if _, err := os.Stat(path); err == nil && isPrivate(dir) {
			return path
		}
	}
	return ""
}

func (v vault) exists() bool { return v.find() != "" }

// read returns c with the vault's tokens, if there is a vault.
func (v vault) read(c config.Credentials) (config.Credentials, error) {
	path := v.find()
	if path == "" {
		return c, nil
	}
	var entry vaultEntry
	text, err := os.ReadFile(path)
	if err != nil || json.Unmarshal(text, &entry) != nil || entry.Version != vaultVersion || entry.RefreshToken == "" {
		// Sending the config's dead token would revoke the live one.
		return c, fault.Configf("%s, which holds the rotated refresh token, is unreadable or from a newer version", path).
			Fix("Restore it or upgrade; otherwise put a new refresh_token in the config.")
	}
	c.RefreshToken = entry.RefreshToken
	if instance, safe := config.InstanceURL(entry.InstanceURL); safe {
		c.AccessToken, c.InstanceURL, c.SessionNote = entry.AccessToken, instance, entry.SessionNote
	}
	return c, nil
}

func (v vault) write(c config.Credentials) (path string, err error) {
	if path = v.find(); path == "" {
		dir, err := makeVaultDir()
		if err != nil {
			return "", err
		}
		path = filepath.Join(dir, string(v))
	}
	text, err := json.Marshal(vaultEntry{vaultVersion, c.RefreshToken, c.AccessToken, c.InstanceURL, c.SessionNote})
	if err != nil {
		return "", err
	}
	return path, config.Replace(path, text, nil)
}

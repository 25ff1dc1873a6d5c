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

const tokenFileVersion = 1

// tokenFile is the name of a private file that takes a rotated refresh token
// when the config cannot be saved. The name is a digest of the token in the
// config, so once the user puts a new token there, the file no longer applies.
type tokenFile string

type savedTokens struct {
	Version      int    `json:"version"`
	RefreshToken string `json:"refresh_token"`
	AccessToken  string `json:"access_token"`
	InstanceURL  string `json:"instance_url"`
	SessionNote  string `json:"session_note"`
}

func tokenFileFor(c config.Credentials) tokenFile {
	return tokenFile("token-" + digest(c.LoginURL, c.ClientID, c.RefreshToken) + ".json")
}

// tokenDirs lists the places for token files, best first. The last serves a user with no home.
func tokenDirs() []string {
	temporary := filepath.Join(os.TempDir(), fmt.Sprintf("source-salesforce-%d", os.Getuid()))
	if dir, err := os.UserConfigDir(); err == nil {
		return []string{filepath.Join(dir, "source-salesforce"), temporary}
	}
	return []string{temporary}
}

func makeTokenDir() (string, error) {
	var failures error
	for _, dir := range tokenDirs() {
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

// find returns the token file's path, or "" where there is none.
func (f tokenFile) find() string {
	for _, dir := range tokenDirs() {
		path := filepath.Join(dir, string(f))
		if _, err := os.Stat(path); err == nil && isPrivate(dir) {
			return path
		}
	}
	return ""
}

func (f tokenFile) exists() bool { return f.find() != "" }

// read returns c with the token file's tokens, if there is a token file.
func (f tokenFile) read(c config.Credentials) (config.Credentials, error) {
	path := f.find()
	if path == "" {
		return c, nil
	}
	var entry savedTokens
	text, err := os.ReadFile(path)
	if err != nil || json.Unmarshal(text, &entry) != nil || entry.Version != tokenFileVersion || entry.RefreshToken == "" {
		// Sending the config's dead token would revoke the live one.
		return c, fault.Configf("%s, which holds the rotated refresh token, is unreadable or from a newer version", path).
			Fix("Restore it or upgrade; otherwise put a new refresh_token in the config.")
	}
	c.RefreshToken = entry.RefreshToken
	if instance, safe := config.InstanceURL(entry.InstanceURL); safe {
		c.AccessToken = entry.AccessToken
		c.InstanceURL = instance
		c.SessionNote = entry.SessionNote
	}
	return c, nil
}

func (f tokenFile) write(c config.Credentials) (path string, err error) {
	path = f.find()
	if path == "" {
		dir, err := makeTokenDir()
		if err != nil {
			return "", err
		}
		path = filepath.Join(dir, string(f))
	}
	text, err := json.Marshal(savedTokens{tokenFileVersion, c.RefreshToken, c.AccessToken, c.InstanceURL, c.SessionNote})
	if err != nil {
		return "", err
	}
	return path, config.Replace(path, text, nil)
}

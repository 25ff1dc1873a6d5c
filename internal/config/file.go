package config

import (
	"encoding/json"
	"fmt"

	"source-salesforce/internal/fault"
	"source-salesforce/internal/jsonfile"
	"source-salesforce/internal/logs"
)

// maxBytes leaves room for long row filters on thousands of objects.
const maxBytes = 16 << 20

// File is the content of a config file at one moment. Its With methods return
// copies that keep every other key as it was written.
type File struct {
	Path string
	use  Use
	doc  document
}

// readText returns the content of either connector's config as UTF-8.
func readText(path string) ([]byte, error) {
	text, err := jsonfile.Text("config", path)
	if err != nil {
		return nil, err
	}
	if len(text) > maxBytes {
		return nil, fault.Configf("config %s is larger than %d MB", path, maxBytes>>20).Fix("Check that --config names the right file.")
	}
	return text, nil
}

func readFile(path string, use Use) (File, error) {
	text, err := readText(path)
	if err != nil {
		return File{}, err
	}
	if err := jsonfile.Decode("config "+path, text, new(json.RawMessage)); err != nil {
		return File{}, err
	}
	doc, ok := parseDocument(text)
	if !ok {
		return File{}, fault.Configf("config %s is not a JSON object", path).Fix(`Write it like {"client_id": "...", "refresh_token": "..."}.`)
	}
	return File{Path: path, use: use, doc: doc}, nil
}

func (f File) settings(d *decoder) document {
	if f.use == ForAirbyte {
		return f.doc
	}
	return d.withEnvironment(f.doc)
}

// Reread returns the file and its credentials as they are now, when another
// process may have saved newer tokens. The other settings are not checked.
func (f File) Reread() (File, Credentials, error) {
	fresh, err := readFile(f.Path, f.use)
	if err != nil {
		return File{}, Credentials{}, err
	}
	d := newDecoder(f.Path, logs.Logger{})
	var s loginSettings
	d.decode("", fresh.settings(d), &s)
	credentials := d.credentials(s, f.use)
	return fresh, credentials, d.err()
}

// WithRefreshToken stores c's refresh token in the setting that it is read from.
func (f File) WithRefreshToken(c Credentials) File {
	if c.sfdxHost != "" {
		f.doc = f.doc.with("sfdx_auth_url", fmt.Sprintf("force://%s:%s:%s@%s", c.ClientID, c.ClientSecret, c.RefreshToken, c.sfdxHost))
		return f
	}
	f.doc = f.doc.with("refresh_token", c.RefreshToken)
	if f.use == ForLogin && f.doc.has("auth_type") {
		f.doc = f.doc.with("auth_type", string(FlowRefreshToken))
	}
	return f
}

// WithSession stores c's access token and what belongs to it.
func (f File) WithSession(c Credentials) File {
	f.doc = f.doc.with("access_token", c.AccessToken).with("instance_url", c.InstanceURL).with("session_note", c.SessionNote)
	return f
}

// JSON returns the whole config.
func (f File) JSON() json.RawMessage { return f.doc.json() }

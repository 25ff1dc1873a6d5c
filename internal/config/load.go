package config

import (
	"errors"
	"io/fs"
	"time"

	"source-salesforce/internal/fault"
	"source-salesforce/internal/logs"
)

// Use is the kind of command that a config is loaded for.
type Use int

const (
	// ForAirbyte is for the protocol commands, which ignore the environment.
	ForAirbyte Use = iota
	// ForLocal is for the commands that people run.
	ForLocal
	// ForLogin is ForLocal before there are any tokens.
	ForLogin
)

// Load reads and checks a source config. Its error joins every problem found.
func Load(path string, use Use, log logs.Logger) (*Source, error) {
	file, err := readFile(path, use)
	if use == ForLogin && errors.Is(err, fs.ErrNotExist) {
		return nil, fault.Configf("config %s does not exist", path).
			Fix(`Create it with the app's consumer key and the org's host, {"client_id": "...", "domain_url": "acme.my.salesforce.com"}, and login adds the tokens.`)
	}
	if err != nil {
		return nil, err
	}
	d := newDecoder(path, log, foreignKeys...)
	doc := file.settings(d)
	if use == ForAirbyte {
		// No protocol command publishes or downloads files, so not even a mistake in those settings may stop one.
		doc = doc.without("publish").without("files_path").without("max_file_bytes")
	}
	d.strictOnPrivacy = true
	var s settings
	d.decode("", doc, &s)
	source := &Source{File: file, Credentials: d.credentials(s.loginSettings, use)}
	d.fillObjects(source, s.objectSettings)
	source.Privacy = d.privacy(s.privacySettings)
	d.fillRows(source, s.rowSettings)
	d.fillAPI(source, s.apiSettings)
	d.fillSync(source, s.syncSettings)
	source.ScanAllFormulas = doc.has("formula_refresh_interval")
	if !source.ScanAllFormulas {
		source.FormulaRefreshInterval = 24 * time.Hour
		if use == ForAirbyte {
			source.FormulaRefreshInterval = Never
		}
	}
	if err := d.err(); err != nil {
		return nil, err
	}
	return source, nil
}

func (d *decoder) fillObjects(source *Source, s objectSettings) {
	source.ObjectFilter = s.ObjectFilter
	source.IncludeObjects = s.IncludeObjects
	source.ExcludeObjects = s.ExcludeObjects
	source.OnlyIncluded = s.OnlyIncluded
	source.StreamsCriteria = s.StreamsCriteria
	source.Objects = d.allObjects(s)
	source.SkipFormulaFields = s.SkipFormulaFields
	source.FlattenCompounds = s.CompoundFields == "flatten"
	source.FieldNames = s.FieldNames

	d.patterns("include_objects", s.IncludeObjects)
	d.patterns("exclude_objects", s.ExcludeObjects)
	if s.OnlyIncluded && len(s.IncludeObjects) == 0 && !d.refused["include_objects"] {
		d.refuse("only_included", fault.Configf("is set while include_objects is empty, which leaves no object").Fix("List some objects there, or turn it off."))
	}
}

func (d *decoder) fillRows(source *Source, s rowSettings) {
	source.StartDate = time.Time(s.StartDate)
	source.EndDate = time.Time(s.EndDate)
	source.Lookback = time.Duration(s.LookbackWindow)
	source.Scope = s.Scope
	source.IncludeDeleted = s.IncludeDeleted
	source.EmitPurged = s.EmitPurged
	source.FormulaRefreshInterval = time.Duration(s.FormulaRefreshInterval)

	if !source.EndDate.IsZero() && !source.EndDate.After(source.StartDate) {
		d.refuse("end_date", fault.Configf("is not after start_date").Fix("Move one of them, or remove end_date."))
	}
	if s.Scope != "" {
		d.identifier("scope", s.Scope)
	}
}

func (d *decoder) fillAPI(source *Source, s apiSettings) {
	source.API = s.API
	source.APIVersion = string(s.APIVersion)
	source.MaxAPIUsagePercent = s.MaxAPIUsagePercent
	source.BulkPollInterval = time.Duration(s.BulkPollInterval)
	source.BulkPageRows = s.BulkPageRows
	source.StallTimeout = d.positive("stall_timeout", s.StallTimeout)
	source.RetryDelay = time.Duration(s.RetryDelay)

	if s.ForceUseBulkAPI {
		source.API = APIBulk
		if s.API == APIRest {
			d.refuse("force_use_bulk_api", fault.Configf("contradicts api, which is rest").Fix("Remove one of them."))
		}
	}
}

func (d *decoder) fillSync(source *Source, s syncSettings) {
	source.HardDelete = s.DeleteMode == "hard"
	source.SweepInterval = time.Duration(s.SweepInterval)
	source.Publish = s.Publish
	source.FivetranViews = s.FivetranViews
	source.FilesPath = string(s.FilesPath)
	source.MaxFileBytes = int64(s.MaxFileBytes)
	source.PollInterval = d.positive("poll_interval", s.PollInterval)
	source.FollowAPIPercent = s.FollowAPIPercent
	source.Streaming = s.Streaming
	source.PubSubEndpoint = s.PubSubEndpoint.address
	source.PubSubPlaintext = s.PubSubEndpoint.plaintext
}

func (d *decoder) positive(key string, length duration) time.Duration {
	if length == 0 {
		d.refuse(key, fault.Configf("cannot be zero").Fix("Give a longer duration, such as PT30S."))
	}
	return time.Duration(length)
}

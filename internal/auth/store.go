package auth

import (
	"context"
	"encoding/json"
	"errors"
	"os"

	"source-salesforce/internal/config"
	"source-salesforce/internal/fault"
	"source-salesforce/internal/logs"
)

// store keeps the newest credentials where the next run will find them.
type store struct {
	// control is set under Airbyte, where the platform keeps the config.
	control func(wholeConfig json.RawMessage) error
	log     logs.Logger

	credentials config.Credentials
	file        config.File
	// written is what the file held when it was last read or saved. It lags
	// behind credentials where the file cannot be saved.
	written config.Credentials
	// unsavable says why the file cannot be saved at present.
	unsavable error
}

func newStore(cfg *config.Source, log logs.Logger) *store {
	return &store{log: log, credentials: cfg.Credentials, written: cfg.Credentials, file: cfg.File}
}

// open takes the lock and catches up with what other processes have saved.
func (s *store) open(ctx context.Context) (unlock func(), err error) {
	s.unsavable = s.file.Writable()
	unlock, err = s.lock(ctx)
	if err != nil {
		return nil, err
	}
	// A pipe cannot be read twice.
	if info, err := os.Stat(s.file.Path); err == nil && info.Mode().IsRegular() {
		s.reread()
	}
	if s.usesTokenFile() {
		if s.credentials, err = tokenFileFor(s.written).read(s.credentials); err != nil {
			unlock()
			return nil, err
		}
	}
	return unlock, nil
}

func (s *store) usesTokenFile() bool {
	return s.credentials.Flow == config.FlowRefreshToken
}

func (s *store) reread() {
	file, found, err := s.file.Reread()
	was := s.written
	if err != nil || found.Flow != was.Flow || found.LoginURL != was.LoginURL || found.ClientID != was.ClientID || found.Username != was.Username {
		s.unsavable = errors.New("its login settings were edited during the run")
		return
	}
	if found.RefreshToken == was.RefreshToken {
		found.RefreshToken = s.credentials.RefreshToken
	} else {
		was.RefreshToken = found.RefreshToken
	}
	s.file = file
	s.written = was
	s.credentials = found
}

// save stores fresh credentials. Only the loss of a rotated token is an error.
func (s *store) save(fresh config.Credentials, rotated bool) error {
	s.credentials = fresh
	file := s.file
	if fresh.RefreshToken != s.written.RefreshToken {
		file = file.WithRefreshToken(fresh)
	}
	if s.control == nil {
		return s.persist(file.WithSession(fresh), rotated)
	}
	if !rotated {
		return nil
	}
	err := s.control(file.JSON())
	// Ignore a failed save: the platform has the token now. The local copy is only
	// for people who run the protocol commands by hand.
	_ = s.persist(file, rotated)
	return err
}

// persist saves the config, or the token file if the config cannot be saved.
func (s *store) persist(file config.File, rotated bool) error {
	fallback := tokenFileFor(s.written)
	unsaved := s.write(file)
	// Keep an existing token file current: another config, or the environment, may
	// still hold the old token, and finds the new one there.
	if unsaved == nil && fallback.exists() {
		_, _ = fallback.write(s.credentials)
	}
	if !rotated {
		return nil
	}
	if unsaved == nil {
		s.log.Infof("Salesforce rotated the refresh token. The new one is saved in config %s; any copy of the old one is dead.", s.file.Path)
		return nil
	}
	path, err := fallback.write(s.credentials)
	if err != nil {
		return fault.Configf("Salesforce rotated the refresh token, and the new one cannot be saved to config %s (%w) or anywhere else (%w)", s.file.Path, unsaved, err).
			Fix("Make the config writable, then run `source-salesforce login`.")
	}
	s.log.Warnf("Salesforce rotated the refresh token, and config %s cannot be saved (%v). The new token is saved in %s, where the next run reads it; keep that file.", s.file.Path, unsaved, path)
	return nil
}

func (s *store) write(file config.File) error {
	if s.unsavable != nil {
		return s.unsavable
	}
	if err := file.Save(); err != nil {
		return err
	}
	s.file = file
	s.written = s.credentials
	return nil
}

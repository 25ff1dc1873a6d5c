package auth

import (
	"context"
	"encoding/json"
	"errors"
	"time"

	"github.com/hashicorp/go-retryablehttp"

	"source-salesforce/internal/cancellable"
	"source-salesforce/internal/config"
	"source-salesforce/internal/fault"
	"source-salesforce/internal/logs"
)

const attempts = 5

// Manager supplies the session of one config. It is safe for concurrent use.
type Manager struct {
	endpoint   *endpoint
	retryDelay time.Duration
	log        logs.Logger

	// mutex guards the fields below. It is a channel so that a context can end the wait.
	mutex   chan struct{}
	store   *store
	session Session
	// reusable is set once a refresh has shown that the org does not rotate tokens.
	reusable bool
	failure  error
	failedAt time.Time
}

// ForAirbyte returns a manager that hands a config with a rotated refresh token
// to control, and also saves it to the file where that is writable.
func ForAirbyte(cfg *config.Source, control func(wholeConfig json.RawMessage) error, log logs.Logger) *Manager {
	m := ForLocal(cfg, log)
	m.store.control = control
	return m
}

// ForLocal returns a manager that saves sessions and rotated refresh tokens to
// the config file, or else in the user's configuration directory.
func ForLocal(cfg *config.Source, log logs.Logger) *Manager {
	return &Manager{
		endpoint: newEndpoint(cfg), retryDelay: cfg.RetryDelay, log: log,
		mutex: make(chan struct{}, 1), store: newStore(cfg, log),
	}
}

// Session returns the session in use: at first the stored one, or else a new one.
func (m *Manager) Session(ctx context.Context) (Session, error) { return m.Renew(ctx, Session{}) }

// Renew returns a session other than the one that Salesforce refused. However
// many callers report the same session, there is one login.
func (m *Manager) Renew(ctx context.Context, refused Session) (Session, error) {
	asked := time.Now()
	select {
	case m.mutex <- struct{}{}:
		defer func() { <-m.mutex }()
	case <-ctx.Done():
		return Session{}, context.Cause(ctx)
	}
	if m.session.AccessToken != "" && m.session.AccessToken != refused.AccessToken {
		return m.session, nil
	}
	// A permanent failure is returned for good. A transient one is returned only
	// for a short while, so that concurrent callers do not each try to log in,
	// yet a long run recovers after an outage.
	if m.failure != nil && (fault.KindOf(m.failure) != fault.Transient || asked.Before(m.failedAt.Add(m.pauseAfterFailure()))) {
		return Session{}, m.failure
	}
	session, err := m.loginWithRetries(ctx, refused.AccessToken == "")
	if err != nil {
		if !errors.Is(err, context.Cause(ctx)) {
			m.failure = err
			m.failedAt = time.Now()
		}
		return Session{}, err
	}
	m.session = session
	m.failure = nil
	return session, nil
}

func (m *Manager) pauseAfterFailure() time.Duration {
	if m.singleUse() {
		return max(attempts*m.retryDelay, replyGrace)
	}
	return attempts * m.retryDelay
}

// singleUse reports whether sending the credentials may spend them.
func (m *Manager) singleUse() bool {
	return m.store.credentials.Flow == config.FlowRefreshToken && !m.reusable
}

// Redact removes every secret that the manager has seen from text.
func (m *Manager) Redact(text string) string { return m.endpoint.secrets.redact(text) }

func (m *Manager) loginWithRetries(ctx context.Context, takeStored bool) (Session, error) {
	for attempt := 1; ; attempt++ {
		session, err := m.login(ctx, takeStored)
		failed, transient := errors.AsType[*outage](err)
		if !transient {
			return session, err
		}
		if failed.maybeServed && m.singleUse() {
			return Session{}, fault.Transientf("%w; the refresh token was not sent again, since it may be single-use and spent", err).
				Fix("Run again. If the token is then refused, log in anew.")
		}
		if attempt == attempts {
			return Session{}, fault.Transientf("%w, in %d attempts", err, attempts).Fix("Check the network and the login host (domain_url), then run again.")
		}
		pause := min(retryablehttp.DefaultBackoff(m.retryDelay, time.Minute, attempt-1, failed.reply), 5*time.Minute)
		m.log.Warnf("%v; attempt %d of %d follows in %v", err, attempt+1, attempts, pause)
		if err := cancellable.Sleep(ctx, pause); err != nil {
			return Session{}, err
		}
	}
}

// login makes one attempt, with the newest stored token and under the lock
// that other processes respect.
func (m *Manager) login(ctx context.Context, takeStored bool) (Session, error) {
	unlock, err := m.store.open(ctx)
	if err != nil {
		return Session{}, err
	}
	defer unlock()
	credentials := m.store.credentials
	m.endpoint.secrets.add(credentials.ClientSecret, credentials.RefreshToken, credentials.AccessToken)
	stored := storedSession(credentials)
	if takeStored && stored.AccessToken != "" {
		return stored, nil
	}
	m.log.Debugf("POST %s: logging in", oauthConfig(credentials).Endpoint.TokenURL)
	token, err := m.endpoint.grant(ctx, credentials)
	if err != nil {
		return Session{}, err
	}
	rotated := credentials.Flow == config.FlowRefreshToken && token.RefreshToken != credentials.RefreshToken
	m.reusable = !rotated
	if rotated {
		credentials.RefreshToken = token.RefreshToken
	}
	// Save the new refresh token even if the rest of the reply is unusable: the old one is dead.
	session, unusable := sessionOf(token)
	if err := m.store.save(withSession(credentials, session), rotated); err != nil {
		return Session{}, err
	}
	return session, unusable
}

package auth

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"io"
	"os/exec"
	"runtime"
	"time"

	"golang.org/x/oauth2"

	"source-salesforce/internal/config"
	"source-salesforce/internal/fault"
	"source-salesforce/internal/logs"
)

// LoginOptions connects Login to the person who runs it.
type LoginOptions struct {
	// In takes the pasted callback URL. It may be nil. A read that is still
	// blocked when Login returns ends only when In does.
	In  io.Reader
	Out io.Writer
	// NoBrowser only prints the link.
	NoBrowser bool
}

// approvalTimeout is the life of an authorization code.
const approvalTimeout = 15 * time.Minute

// Login gets a refresh token by the authorization-code flow with PKCE, and
// saves it to the config, which was loaded for config.ForLogin.
func Login(ctx context.Context, cfg *config.Source, options LoginOptions) error {
	// Check this first: Salesforce keeps only five approvals per user and app, and
	// one that cannot be saved could push out another that is in use.
	if err := cfg.File.Writable(); err != nil {
		return unsavedLogin(cfg, err)
	}
	say := func(format string, args ...any) { _, _ = fmt.Fprintf(options.Out, format+"\n", args...) }
	endpoint := newEndpoint(cfg)
	credentials := cfg.Credentials
	approval := newApproval(rand.Text(), &endpoint.secrets)
	wait, cancel := context.WithTimeoutCause(ctx, approvalTimeout,
		fault.Configf("the login was not approved within %v", approvalTimeout).Fix("Run it again."))
	defer cancel()

	callback, stop, err := approval.listen(wait, credentials.Callback)
	listening := err == nil
	if listening {
		defer stop()
		credentials.Callback = callback
	} else {
		say("The callback cannot be received here: %v.", err)
	}
	client := oauthConfig(credentials)
	verifier := oauth2.GenerateVerifier()
	client.Scopes = []string{"api", "refresh_token"}
	link := client.AuthCodeURL(approval.state, oauth2.S256ChallengeOption(verifier))
	say("Open this link, log in and allow access:\n\n%s\n", link)
	say("If the browser ends on a page that does not load, paste that page's address here.")
	if !options.NoBrowser {
		openBrowser(link)
	}
	code, err := approval.await(wait, options.In, listening, say)
	if err != nil {
		return err
	}

	endpoint.secrets.add(code, verifier)
	token, err := endpoint.request(ctx, credentials, func(ctx context.Context) (*oauth2.Token, error) {
		return client.Exchange(ctx, code, oauth2.VerifierOption(verifier))
	})
	if _, transient := errors.AsType[*outage](err); transient {
		return fault.Transientf("%w", err).Fix("Run the login again.")
	}
	if err != nil {
		return err
	}
	session, err := saveLogin(context.WithoutCancel(ctx), cfg, token)
	if err != nil {
		return err
	}
	say("Logged in to %s. The tokens are saved in %s.", session.InstanceURL, cfg.File.Path)
	return nil
}

func saveLogin(ctx context.Context, cfg *config.Source, token *oauth2.Token) (Session, error) {
	if token.RefreshToken == "" {
		return Session{}, fault.Configf("Salesforce gave no refresh token").Fix("Add the refresh_token scope to the app's OAuth scopes, and log in again.")
	}
	session, err := sessionOf(token)
	if err != nil {
		return Session{}, err
	}
	s := newStore(cfg, logs.Logger{})
	unlock, err := s.lock(ctx)
	if err != nil {
		return Session{}, err
	}
	defer unlock()
	s.reread()
	fresh := s.credentials
	fresh.RefreshToken = token.RefreshToken
	if err := s.write(s.file.WithRefreshToken(fresh).WithSession(withSession(fresh, session))); err != nil {
		return Session{}, unsavedLogin(cfg, err)
	}
	return session, nil
}

func unsavedLogin(cfg *config.Source, err error) error {
	return fault.Configf("cannot save the login to config %s: %w", cfg.File.Path, err).Fix("Give --config a writable file, and log in again.")
}

// openBrowser is a convenience: the link is printed in any case. The browser
// outlives the command, so it is not waited for.
func openBrowser(link string) {
	opener := []string{"xdg-open"}
	switch runtime.GOOS {
	case "darwin":
		opener = []string{"open"}
	case "windows":
		opener = []string{"rundll32", "url.dll,FileProtocolHandler"}
	}
	command := exec.Command(opener[0], append(opener[1:], link)...)
	if command.Start() == nil {
		_ = command.Process.Release()
	}
}

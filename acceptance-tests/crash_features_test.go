package acceptance

import (
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"source-salesforce/internal/longtest"
	"source-salesforce/internal/simorg"
	"source-salesforce/internal/testservers"
)

// fullStorm is a storm whose runs also have rules on personal data, a formula
// that reads a parent, files and targets. The settings change between kills.
type fullStorm struct {
	*storm
	targets []target
	// loaded is set once the file has every object, so that erase and publish can work on it.
	loaded bool
	// erased has the contacts that an erase was started for, and whether it ended with success.
	erased map[string]bool
	// spans has how long each command is thought to take.
	spans map[string]time.Duration
	// attached has the content of each attachment.
	attached map[string]string
	edits    int
}

func newFullStorm(t *testing.T) *fullStorm {
	s := &fullStorm{storm: newStorm(t), erased: map[string]bool{}, spans: map[string]time.Duration{}, attached: map[string]string{}}
	s.targets = []target{snapshotTarget(s.world), parquetTarget(s.world), csvTarget(s.world)}
	if _, running := testservers.Running(); running {
		s.targets = append(s.targets, postgresTarget(s.world))
	}
	s.DefineFiles()
	s.fill("Account", 4)
	s.Define(simorg.Object{Name: "Contact", Fields: []simorg.Field{
		{Name: "Name"}, {Name: "Email", Type: simorg.Email}, {Name: "SSN__c"},
		{Name: "AccountId", Type: simorg.Reference, ReferenceTo: []string{"Account"}},
		{Name: "Employer__c", Formula: "UPPER(Account.Name)", Computed: true},
	}})
	for range 12 {
		s.Insert("Contact", s.contactValues())
	}
	return s
}

func (s *fullStorm) newText() string {
	s.edits++
	return fmt.Sprint("text", s.edits)
}

func (s *fullStorm) contactValues() simorg.Values {
	text := s.newText()
	return simorg.Values{"Name": text, "Email": text + "@example.com", "SSN__c": text, "AccountId": oneOf(s.storm, s.LiveIDs("Account")...)}
}

// edit changes what the mutator leaves alone: the parents, the contacts and their files.
func (s *fullStorm) edit() {
	s.Update("Account", oneOf(s.storm, s.LiveIDs("Account")...), simorg.Values{"Name": s.newText()})
	contact := oneOf(s.storm, s.LiveIDs("Contact")...)
	s.Update("Contact", contact, s.contactValues())
	content := s.newText()
	file := simorg.FileValues("Attachment", "note.txt", content)
	if attachments := s.LiveIDs("Attachment"); len(attachments) < 10 {
		file["ParentId"] = contact
		s.attached[s.Insert("Attachment", file)] = content
	} else {
		s.Update("Attachment", attachments[0], file)
		s.attached[attachments[0]] = content
		s.Delete("Attachment", oneOf(s.storm, attachments...))
	}
	s.Advance(time.Minute)
}

// shuffled returns settings that differ from the last in some of what a file remembers.
func (s *fullStorm) shuffled() settings {
	chosen := s.vary(settings{
		"exclude_objects": "Content*,Document", "files_path": "files", "publish": []string{oneOf(s.storm, s.targets...).text},
		"delete_mode": oneOf(s.storm, "soft", "hard"), "fivetran_views": s.dice.IntN(4) == 0,
		"objects": settings{
			"Contact": settings{"history": true},
			"Beta__c": settings{"where": oneOf(s.storm, "", "", "Done__c = true")},
		},
	})
	if s.dice.IntN(3) == 0 {
		chosen["block_fields"] = []string{"Contact.SSN__c"}
	}
	if s.dice.IntN(3) == 0 {
		chosen["hash_fields"], chosen["hash_key"] = []string{"type:email"}, oneOf(s.storm, firstKey, firstKey+"2")
	}
	if s.dice.IntN(4) == 0 {
		chosen["formula_refresh_interval"] = "PT0S"
	}
	return chosen
}

// strikeAnytime kills a command at any moment of its run, which reaches the work
// that makes no request. It reports false if the command ended first.
func (s *fullStorm) strikeAnytime(p *process) bool {
	command := p.cmd.Args[1]
	span := max(s.spans[command], 300*time.Millisecond)
	began := time.Now()
	select {
	case <-p.ended:
	case <-time.After(time.Duration(s.dice.Int64N(int64(span)))):
	}
	p.kill()
	if code := p.wait(); code != killed {
		require.Zero(s.t, code, p.tail())
		s.spans[command] = time.Since(began)
		return false
	}
	s.spans[command] = span + span/4
	s.phases[simorg.Kind("any time in "+command)]++
	return true
}

func (s *fullStorm) strikeOne() bool {
	if _, err := os.Stat(s.db); err != nil {
		// What was erased and downloaded is remembered by the file alone.
		s.loaded = false
		clear(s.erased)
		require.NoError(s.t, os.RemoveAll(filepath.Join(s.dir, "files")))
	}
	s.edit()
	s.set(s.shuffled())
	if s.loaded && s.dice.IntN(4) == 0 {
		notebook := s.hold(forReading)
		defer func() { require.NoError(s.t, notebook.Close()) }()
	}
	switch choice := s.dice.IntN(6); {
	case s.loaded && choice == 0:
		contact := oneOf(s.storm, s.LiveIDs("Contact")...)
		s.Insert("Contact", s.contactValues())
		stopped := s.strikeAnytime(s.erase("Contact", contact, "--config", s.config))
		s.erased[contact] = s.erased[contact] || !stopped
		return stopped
	case s.loaded && choice == 1:
		return s.strikeAnytime(s.publish(oneOf(s.storm, s.targets...)))
	case choice < 4:
		return s.strikeAnytime(s.syncAndPublish())
	}
	return s.strike(func() []*process { return []*process{s.syncAndPublish()} }, func() {})
}

// settle lets one sync finish, and compares the file, the downloads and the targets with the org.
func (s *fullStorm) settle() {
	final := s.shuffled()
	var targets []string
	for _, to := range s.targets {
		targets = append(targets, to.text)
	}
	final["publish"], final["sweep_interval"], final["objects"] = targets, "never", contactsWithHistory
	s.set(final)
	s.syncAndPublish().exits(0)
	s.loaded = true
	s.local("verify", "--deep").exits(0)
	s.requireMirrored("Account")
	s.requireDownloads(s.requireContacts(final))
	for _, to := range s.targets {
		s.publish(to, "--check").exits(0)
		s.requirePublished(to, "Account")
	}
}

// requireContacts compares the contacts under the rules, and returns those that are erased.
func (s *fullStorm) requireContacts(final settings) (gone []string) {
	stored := map[string]simorg.Row{}
	for _, row := range s.query(`FROM live.contact`) {
		stored[row["id"]] = row
	}
	for _, want := range s.Live("Contact") {
		id := want["Id"]
		got, kept := stored[id]
		// An erase that was killed has done all or nothing.
		if finished, begun := s.erased[id]; finished || (begun && !kept) {
			require.Equal(s.t, "0", s.value(`SELECT count(*) FROM (SELECT id FROM contact UNION ALL SELECT id FROM history.contact
				UNION ALL SELECT parentid FROM attachment) WHERE id = '%s'`, id))
			gone = append(gone, id)
			continue
		}
		if key, hashed := final["hash_key"].(string); hashed {
			want["Email"] = keyedHash(key, want["Email"])
		}
		if final["block_fields"] != nil {
			want["SSN__c"] = ""
		}
		require.Equal(s.t,
			[]string{id, want["Name"], want["Email"], want["SSN__c"], want["Employer__c"]},
			[]string{got["id"], got["name"], got["email"], got["ssn__c"], got["employer__c"]})
	}
	return gone
}

// requireDownloads requires the file of every live attachment, but for those of erased contacts.
func (s *fullStorm) requireDownloads(erased []string) {
	downloaded := s.downloaded("attachment/*")
	for _, attachment := range s.Live("Attachment") {
		want := s.attached[attachment["Id"]]
		if slices.Contains(erased, attachment["ParentId"]) {
			want = ""
		}
		require.Equal(s.t, want, downloaded["attachment/"+attachment["Id"]+".txt"], attachment["Id"])
	}
	require.Equal(s.t, fmt.Sprint(len(downloaded)), s.value(`SELECT count(*) FROM meta.files WHERE status = 'stored'`))
}

func TestKilledRunsWithEveryFeatureLoseNothing(t *testing.T) {
	longtest.SkipUnlessAsked(t)
	s := newFullStorm(t)
	s.settle()
	s.rage(s.strikeOne, s.settle)
}

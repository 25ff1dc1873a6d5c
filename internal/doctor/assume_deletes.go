package doctor

import (
	"context"
	"slices"
	"time"

	"source-salesforce/internal/salesforce"
)

const (
	day = 24 * time.Hour
	// binnedRows is how many of an object's latest deleted rows are looked at.
	binnedRows = 20
	// logReach stays within the 15 days of the delete log, and pastLogReach lies between those and the 30 that it accepts.
	logReach     = 14 * day
	pastLogReach = 20 * day
	// stampSlack allows for a stamp that is taken a little before the time of the delete.
	stampSlack = 5 * time.Second
	// accountField links a child to the parent whose delete takes it along.
	accountField = "AccountId"
)

// deletedRow is a row in the recycle bin that the delete log lists too.
type deletedRow struct {
	stamp, deleted time.Time
	// cascaded is set when its account is in the bin as well.
	cascaded bool
}

// logStart is how far back an object's delete log says that it reaches.
type logStart struct {
	object string
	age    time.Duration
}

// testDeletes compares the recycle bin with the delete log, in two calls.
func testDeletes(ctx context.Context, org *org, subjects []*object) []Assumption {
	subjects = having(subjects, func(o *object) bool { return o.Replicateable && o.shape.IsDeleted != nil && !o.shape.SharesDeleteLog() })
	if len(subjects) == 0 {
		return []Assumption{
			deleteMovesStamp.untested(noSubject), cascadeMovesStamp.untested(noSubject),
			logReachesDays.untested(noSubject), oldStartIsTaken.untested(noSubject),
		}
	}
	subjects = subjects[:min(len(subjects), salesforce.MaxQueriesInOneCall)]
	binned := readBins(ctx, org, subjects)

	now := org.Clock()
	var paths []string
	for i, subject := range subjects {
		paths = append(paths, org.DeletedPath(salesforce.NewDeleteWindow(subject.Name, windowStart(binned[i], now), now)))
	}
	longAgo := now.Add(-pastLogReach)
	paths = append(paths,
		org.DeletedPath(salesforce.NewDeleteWindow(subjects[0].Name, longAgo, longAgo)),
		org.all("SELECT Id FROM Account WHERE IsDeleted = true AND %s", salesforce.In("Id", texts(slices.Concat(binned...), accountField))),
	)
	answers := org.getAll(ctx, paths)
	// An org that refuses the query of accounts only loses the test of cascades.
	accounts, _ := pageOf(answers[len(subjects)+1])

	var deleted []deletedRow
	var starts []logStart
	var logErr error
	for i, subject := range subjects {
		var log salesforce.DeleteLog
		if err := answers[i].Decode(&log); err != nil {
			logErr = err
			continue
		}
		deleted = append(deleted, matchDeletes(binned[i], log, texts(accounts.Records, "Id"))...)
		if !log.Earliest.IsZero() {
			starts = append(starts, logStart{subject.Name, now.Sub(log.Earliest.Time)})
		}
	}
	var oldLog salesforce.DeleteLog
	oldErr := answers[len(subjects)].Decode(&oldLog)
	cascaded := slices.DeleteFunc(slices.Clone(deleted), func(r deletedRow) bool { return !r.cascaded })
	return []Assumption{
		judgeDeleteStamps(deleteMovesStamp, deleted),
		judgeDeleteStamps(cascadeMovesStamp, cascaded),
		judgeLogStarts(starts, logErr),
		judgeOldStart(oldLog.Earliest.After(longAgo), oldErr),
	}
}

// readBins returns the latest deleted rows of each object, or none where it refuses.
func readBins(ctx context.Context, org *org, subjects []*object) [][]row {
	var paths []string
	for _, subject := range subjects {
		fields := "Id, " + stampField
		if subject.mayRead(accountField) {
			fields += ", " + accountField
		}
		paths = append(paths, org.all("SELECT %s FROM %s WHERE IsDeleted = true ORDER BY %s DESC LIMIT %d", fields, subject.Name, stampField, binnedRows))
	}
	var binned [][]row
	for _, answer := range org.getAll(ctx, paths) {
		bin, _ := pageOf(answer)
		binned = append(binned, bin.Records)
	}
	return binned
}

// windowStart is where the delete log has to begin to list the rows. None was deleted before its stamp.
func windowStart(binned []row, now time.Time) time.Time {
	start := now
	for _, record := range binned {
		if stamp := record.time(stampField); stamp.Before(start) {
			start = stamp
		}
	}
	return slices.MaxFunc([]time.Time{start.Add(-stampSlack), now.Add(-logReach)}, time.Time.Compare)
}

func matchDeletes(binned []row, log salesforce.DeleteLog, binnedAccounts []string) []deletedRow {
	var matched []deletedRow
	for _, record := range binned {
		id := record.text("Id")
		if i := slices.IndexFunc(log.Deletions, func(d salesforce.Deletion) bool { return d.ID == id }); i >= 0 {
			cascaded := slices.Contains(binnedAccounts, record.text(accountField))
			matched = append(matched, deletedRow{stamp: record.time(stampField), deleted: log.Deletions[i].At.Time, cascaded: cascaded})
		}
	}
	return matched
}

var (
	deleteMovesStamp  = claim{"delete_moves_stamp", "A delete moves the row's SystemModstamp."}
	cascadeMovesStamp = claim{"cascade_moves_stamp", "A delete that cascades from a parent moves each child's SystemModstamp."}
	logReachesDays    = claim{"delete_log_reaches_days", "The delete log's earliestDateAvailable is days old, and does not move with each hard delete."}
	oldStartIsTaken   = claim{"delete_log_takes_old_start", "The delete log answers for a start 15 to 30 days back, though it no longer has those deletes."}
)

func judgeDeleteStamps(claim claim, deleted []deletedRow) Assumption {
	unmoved := 0
	for _, row := range deleted {
		if row.stamp.Before(row.deleted.Add(-stampSlack)) {
			unmoved++
		}
	}
	switch {
	case len(deleted) == 0:
		return claim.untested("no such row was found in both the recycle bin and the delete log")
	case unmoved > 0:
		return claim.fails("%d of %s kept an earlier stamp", unmoved, counted(len(deleted), "deleted row"))
	}
	return claim.holds("it did in %s", counted(len(deleted), "deleted row"))
}

func judgeLogStarts(starts []logStart, err error) Assumption {
	if len(starts) == 0 {
		return logReachesDays.untested("%s", refusedBecause("a delete log", err))
	}
	youngest := slices.MinFunc(starts, func(a, b logStart) int { return int(a.age - b.age) })
	if youngest.age < day {
		return logReachesDays.fails("that of %s is %s old, so syncs may often have to compare all its Ids",
			youngest.object, counted(int(max(youngest.age, 0)/time.Minute), "minute"))
	}
	return logReachesDays.holds("it is at least %s old, in %s", counted(int(youngest.age/day), "day"), counted(len(starts), "object"))
}

// judgeOldStart takes whether the log said that it begins after that start.
func judgeOldStart(beginsLater bool, err error) Assumption {
	switch {
	case codeOf(err) == "INVALID_REPLICATION_DATE":
		return oldStartIsTaken.fails("it refuses such a start (%s)", codeOf(err))
	case err != nil:
		return oldStartIsTaken.untested("%s", refusedBecause("a delete log", err))
	case !beginsLater:
		return oldStartIsTaken.fails("it answers, and says that it reaches that far")
	}
	return oldStartIsTaken.holds("it answers, and says that it begins later")
}

package simorg

import (
	"maps"
	"slices"
	"strconv"
	"time"
)

// addDeals opens deals over the past year, and works each until it closes or
// the present comes. The edits are back-dated, and so is the stage history that they write.
func (c crm) addDeals() {
	d, accounts := c.dice, c.Live(account)
	until := c.now.Add(-2 * time.Hour)
	for range 1200 {
		buyer := pick(d, accounts)
		earliest := slices.MaxFunc([]time.Time{c.now.Add(-365 * day), must(time.Parse(dateTimeLayout, buyer[createdDate]))}, time.Time.Compare)
		at := d.between(earliest, until)
		values := d.opportunity(buyer, at)
		values[createdDate] = at
		id := c.Insert(opportunity, stamped(values, at))
		for {
			row, _ := c.Row(opportunity, id)
			at = d.between(at.Add(2*day), at.Add(time.Duration(30+8*stageOf(row))*day))
			if stageOf(row) >= stageWon || at.After(until) {
				break
			}
			c.Update(opportunity, id, stamped(d.nextEdit(row, at), at))
		}
	}
}

// opportunity is a deal that opens at the given time.
func (d *dice) opportunity(buyer Row, at time.Time) Values {
	kind, source := pick(d, dealTypes), pick(d, sources)
	if d.below(30) == 0 {
		source = retiredSource
	}
	values := deal(0, 500*(4+d.below(16)*d.below(16)))
	maps.Copy(values, Values{
		"AccountId": buyer[idField], "OwnerId": buyer["OwnerId"], "RecordTypeId": kind.ID,
		"Name": buyer["Name"] + " - " + kind.Name, "CloseDate": at.AddDate(0, 0, 45+d.below(90)), "LeadSource": source,
	})
	return values
}

// nextEdit mostly moves a deal on. Sometimes only its amount or its close date changes.
func (d *dice) nextEdit(row Row, at time.Time) Values {
	switch d.below(10) {
	case 0:
		return deal(stageOf(row), amountOf(row)+500*(1+d.below(10)))
	case 1:
		closes := must(time.Parse(time.DateOnly, row["CloseDate"]))
		return Values{"CloseDate": closes.AddDate(0, 0, 14+d.below(45))}
	}
	return d.nextStage(row, at)
}

func (d *dice) nextStage(row Row, at time.Time) Values {
	stage := stageOf(row) + 1
	if d.below(6) == 0 {
		stage = stageLost
	}
	values := deal(stage, amountOf(row))
	if stage >= stageWon {
		values["CloseDate"] = at
	}
	return values
}

// deal gives the fields that follow from a stage and an amount.
func deal(stage, amount int) Values {
	weighted := float64(amount*probabilities[stage]) / 100
	return Values{
		"StageName": stages[stage], "Probability": probabilities[stage], "ForecastCategory": stageForecasts[stage],
		"IsClosed": stage >= stageWon, "IsWon": stage == stageWon,
		"Amount": amount, "ExpectedRevenue": weighted,
	}
}

func stageOf(row Row) int { return slices.Index(stages, row["StageName"]) }

func amountOf(row Row) int { return must(strconv.Atoi(row["Amount"])) }

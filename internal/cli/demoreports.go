package cli

// demoReport is a query that the demo closes with.
type demoReport struct{ title, query string }

// demoReports are printed in this order. Each fits a terminal of 80 columns.
var demoReports = []demoReport{
	{
		"Deleted rows keep their values, the purged one too.",
		`SELECT _deleted_by, count(*) AS contacts, min(name) AS such_as FROM contact WHERE isdeleted GROUP BY 1 ORDER BY 1`,
	},
	{
		"The rename moved no contact's stamp. Their formula, Account.Name, is fresh too.",
		`SELECT old.name AS account_was, c.employer__c, count(*) AS contacts
		FROM history.account old
		JOIN live.account a ON a.id = old.id AND a.name <> old.name
		JOIN live.contact c ON c.accountid = a.id
		GROUP BY ALL`,
	},
	{
		"The three owners with the most open deals, and those by record type.",
		`PIVOT (
			SELECT u.name AS owner, count(*) OVER (PARTITION BY u.id) AS deals, t.name AS kind
			FROM live.opportunity o
			JOIN live.user u ON u.id = o.ownerid
			JOIN meta.record_types t ON t.object = 'Opportunity' AND t.id = o.recordtypeid
			WHERE NOT o.isclosed
		) ON kind USING count(*) ORDER BY deals DESC, owner LIMIT 3`,
	},
	{
		"The forecast. Rows hold a picklist's values, and meta has their labels.",
		`SELECT p.value, p.label, count(*) AS deals, format('{:,}', sum(o.weighted_amount__c)::BIGINT) AS weighted
		FROM live.opportunity o
		JOIN meta.picklist_values p ON p.object = 'Opportunity' AND p.field = 'ForecastCategory' AND p.value = o.forecastcategory
		WHERE NOT o.isclosed GROUP BY p.value, p.label, p.position ORDER BY p.position`,
	},
	{
		"Today's pipeline beside last month's, from history.pipeline_at(t).",
		`WITH today AS (
			SELECT stagename, count(*) AS deals, sum(amount)::BIGINT AS amount FROM live.opportunity GROUP BY 1
		), past AS (
			SELECT stagename, count(*) AS deals, sum(amount)::BIGINT AS amount FROM history.pipeline_at(now() - INTERVAL 1 MONTH) GROUP BY 1
		)
		SELECT p.label AS stage, today.deals, format('{:,}', today.amount) AS amount,
			past.deals AS deals_last_month, format('{:,}', past.amount) AS amount_last_month
		FROM meta.picklist_values p
		LEFT JOIN today ON today.stagename = p.value
		LEFT JOIN past ON past.stagename = p.value
		WHERE p.object = 'Opportunity' AND p.field = 'StageName' ORDER BY p.position`,
	},
}

package rows

// LocalTimestamp is a date and time in no zone, which Salesforce does not have
// but other Airbyte sources do. Its cells are made canonical as a Timestamp.
const LocalTimestamp = JSON + 1

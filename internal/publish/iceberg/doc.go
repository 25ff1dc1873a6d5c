// Package iceberg publishes to Apache Iceberg tables in a REST catalog.
//
// A table is a set of Parquet files, which DuckDB writes. Each holds one range
// of keys, and the manifests say which. A patch writes the ranges that changed
// again, so readers never meet a delete file. The files, the schema and the
// record of what the table holds change in one commit.
//
// The record names the snapshot and the schema that it describes. Any other
// writer's commit moves one of them, and the next publish replaces the table.
//
// The library more than doubles the time of a first build. So this package is
// compiled only with the build tag iceberg, and without it Parse says so.
package iceberg

// Example shows how a target of this kind is written.
const Example = "iceberg:CATALOG_URL?warehouse=W&namespace=salesforce"

metadataSpecVersion: "1.0"
data:
  name: DuckDB (source-salesforce)
  definitionId: 61514054-38b2-4489-bef9-50b404653c9a
  connectorType: destination
  connectorSubtype: database
  dockerRepository: destination-duckdb
  dockerImageTag: 0.2.0
  license: MIT
  documentationUrl: file:///usr/share/doc/source-salesforce/install.md
  githubIssueLabel: destination-duckdb
  releaseStage: custom
  supportsRefreshes: true
  allowedHosts:
    hosts: []
  tags:
    - language:go

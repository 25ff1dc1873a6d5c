metadataSpecVersion: "1.0"
data:
  name: Salesforce (source-salesforce)
  definitionId: 5f97a6c8-fad4-4c6c-b270-3dddc11fd8e2
  connectorType: source
  connectorSubtype: api
  dockerRepository: source-salesforce
  dockerImageTag: 0.2.0
  license: MIT
  documentationUrl: file:///usr/share/doc/source-salesforce/settings.md
  githubIssueLabel: source-salesforce
  releaseStage: custom
  # Salesforce may queue a Bulk job for hours.
  maxSecondsBetweenMessages: 86400
  allowedHosts:
    hosts:
      - "*.salesforce.com"
  suggestedStreams:
    streams:
      - Account
      - Contact
      - Lead
      - Opportunity
      - User
  tags:
    - language:go

# The rules use timestamps and not ages, so they also hold for --metrics-file.
groups:
  - name: source-salesforce
    rules:
      - alert: SalesforceSyncAbsent
        expr: absent(source_salesforce_build_info)
        for: 10m
        annotations:
          summary: No metrics arrive from the Salesforce sync.
      - alert: SalesforceObjectStale
        expr: time() - source_salesforce_object_last_success_timestamp_seconds > 2 * 3600
        for: 30m
        annotations:
          summary: "{{ $labels.object }} has not been synced for two hours."
      - alert: SalesforceObjectFailing
        expr: source_salesforce_object_failing == 1
        for: 30m
        annotations:
          summary: "{{ $labels.object }} keeps failing. The log has the reason."
      - alert: SalesforceTargetStale
        expr: time() - source_salesforce_target_last_success_timestamp_seconds > 2 * 3600
        for: 30m
        annotations:
          summary: "{{ $labels.target }} has not been published for two hours."
      - alert: SalesforceQuotaNearGuard
        expr: source_salesforce_api_quota_used_calls / source_salesforce_api_quota_limit_calls > 0.6
        for: 15m
        annotations:
          summary: The org has used over 60% of its daily calls. Syncs stop at max_api_usage_percent.
      - alert: SalesforceStreamingLags
        expr: source_salesforce_streaming_lag_seconds > 600
        for: 10m
        annotations:
          summary: Change events have waited over ten minutes to be written.

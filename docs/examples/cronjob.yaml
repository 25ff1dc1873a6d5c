apiVersion: v1
kind: PersistentVolumeClaim
metadata:
  name: source-salesforce
spec:
  accessModes: [ReadWriteOnce]
  resources:
    requests:
      storage: 20Gi
---
apiVersion: batch/v1
kind: CronJob
metadata:
  name: source-salesforce
spec:
  schedule: "*/15 * * * *"
  # The file has room for one writer.
  concurrencyPolicy: Forbid
  jobTemplate:
    spec:
      # The next run carries on, so a retry gains nothing.
      backoffLimit: 0
      template:
        spec:
          restartPolicy: Never
          securityContext:
            runAsUser: 1000
            runAsGroup: 1000
            fsGroup: 1000
          containers:
            - name: sync
              image: source-salesforce:0.2.0
              args: [sync, --config, /config/config.json, --db, /data/crm.duckdb]
              resources:
                requests: {cpu: "1", memory: 512Mi}
                limits: {memory: 2Gi}
              volumeMounts:
                - {name: config, mountPath: /config, readOnly: true}
                - {name: data, mountPath: /data}
          volumes:
            - name: config
              secret:
                secretName: source-salesforce
            - name: data
              persistentVolumeClaim:
                claimName: source-salesforce

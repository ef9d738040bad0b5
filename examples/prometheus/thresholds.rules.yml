# Alerts on cpu_percent{server, database} at Checkrein's `cpu` threshold. Copy it for each threshold.
# The database's override wins, then the server's, then Checkrein's default.
# The 80 is used while Checkrein can't be scraped, so keep it equal to that default.
groups:
  - name: thresholds
    rules:
      - alert: CpuHigh
        expr: |
          cpu_percent > on (server, database) group_left () (
              max by (server, database) (checkrein_threshold_override{key="cpu", database!=""})
            or on (server, database)
              group by (server, database) (cpu_percent)
              * on (server) group_left () max by (server) (checkrein_threshold_override{key="cpu", database=""})
            or on (server, database)
              group by (server, database) (cpu_percent)
              * on () group_left () (max(checkrein_threshold_default{key="cpu"}) or vector(80))
          )
        labels:
          severity: warning
        annotations:
          summary: 'CPU on {{ $labels.server }} is at {{ $value | printf "%.0f" }}%'

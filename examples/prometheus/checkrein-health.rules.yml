# Checkrein's own health. So that no agent can mute these, set under [alerting]:
#   protected_labels = { severity = "critical", team = "checkrein" }
groups:
  - name: checkrein-health
    rules:
      - alert: CheckreinDown
        expr: absent(up{job="checkrein"} == 1)
        for: 5m
        labels: { severity: warning, team: checkrein }
        annotations:
          summary: Checkrein can't be scraped. Thresholds are at their defaults, and silences aren't renewed.
      - alert: CheckreinBehind
        expr: max by (kind) (checkrein_reconcile_lag_seconds) > 300
        labels: { severity: warning, team: checkrein }
        annotations:
          summary: "Changes and undos of the kind {{ $labels.kind }} aren't taking effect."
      - alert: CheckreinSettingFailing
        expr: max by (kind) (checkrein_reconcile_failures) > 0
        for: 5m
        labels: { severity: warning, team: checkrein }
        annotations:
          summary: "A service won't take {{ $value }} of the settings of the kind {{ $labels.kind }}."
      - alert: CheckreinResultUnknown
        expr: max(checkrein_unknown_results - checkrein_unknown_results offset 1h) > 0
        for: 5m
        labels: { severity: warning, team: checkrein }
        annotations:
          summary: An agent's change has an unknown result. Run `checkrein changes --result unknown`.
      - alert: CheckreinCallsWaiting
        expr: max(checkrein_held_calls) > 0
        for: 1h
        labels: { severity: warning, team: checkrein }
        annotations:
          summary: Calls have waited an hour for a person.
      - alert: CheckreinManyRefusals
        expr: sum(max by (code) (increase(checkrein_refusals_total[10m]))) > 50
        labels: { severity: warning, team: checkrein }
        annotations:
          summary: An agent may be stuck, or probing the gate. Run `checkrein refusals`.
      - alert: CheckreinSwitchedOff
        expr: min(checkrein_switch_enabled) == 0
        for: 1d
        labels: { severity: warning, team: checkrein }
        annotations:
          summary: Agent changes have been switched off for a day.

# Prometheus alert rules for the validators of one PaxPay network, scraped as the job "paxpay".
groups:
  - name: paxpay
    rules:
      - alert: PaxPayValidatorDown
        expr: up{job="paxpay"} == 0
        for: 1m
        labels: { severity: critical }
        annotations:
          summary: "{{ $labels.instance }} does not answer. The last line of its log says why it ended."
      - alert: PaxPayStoreFailing
        expr: paxpay_store_up == 0
        for: 30s
        labels: { severity: critical }
        annotations:
          summary: "{{ $labels.instance }} cannot use its store, and signs nothing. /readyz gives the cause."
      - alert: PaxPayRequestsFailing
        expr: increase(paxpay_submissions_total{outcome="failed"}[5m]) > 0
        labels: { severity: warning }
        annotations:
          summary: "Requests to {{ $labels.instance }} have failed in its store."
      - alert: PaxPayOverloaded
        expr: rate(paxpay_submissions_total{outcome="overloaded"}[5m]) > 1
        for: 10m
        labels: { severity: warning }
        annotations:
          summary: "{{ $labels.instance }} keeps turning requests away: it is flooded, or needs more cores."
      - alert: PaxPayArchiveFailing
        expr: paxpay_archive_up == 0
        for: 15m
        labels: { severity: warning }
        annotations:
          summary: "{{ $labels.instance }} cannot write to its archive, so its store keeps growing."
      - alert: PaxPayPeerUnread
        expr: paxpay_peer_up == 0
        for: 5m
        labels: { severity: warning }
        annotations:
          summary: "{{ $labels.instance }} cannot follow validator {{ $labels.peer }}, which is down or has lied."
      - alert: PaxPayPolicyBehind
        expr: paxpay_policy_epoch < on (job) group_left max by (job) (paxpay_policy_epoch)
        for: 5m
        labels: { severity: warning }
        annotations:
          summary: "{{ $labels.instance }} holds an older policy than another validator."
      - alert: PaxPayNetworkFileBehind
        expr: paxpay_network_version < on (job) group_left max by (job) (paxpay_network_version)
        for: 5m
        labels: { severity: warning }
        annotations:
          summary: "{{ $labels.instance }} holds an older network file than another validator."

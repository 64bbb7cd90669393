# Prometheus alert rules for the validators of one PaxPay network, scraped as the job "paxpay".
# None of them fires during a change of committee that goes well.
groups:
  - name: paxpay
    rules:
      # The validators that take payments, each labelled with its era. A new member that is still following
      # holds the next network file early, and a sealed one takes no more policies, so neither is compared.
      - record: paxpay:serving
        expr: >-
          count_values without () ("era",
            paxpay_era and on (job, instance) paxpay_phase{phase=~"open|closed"} == 1)
      - alert: PaxPayValidatorDown
        # A sealed member is switched off in the end. Remove its target within two weeks.
        expr: >-
          up{job="paxpay"} == 0
            unless on (job, instance) last_over_time(paxpay_phase{phase="sealed"}[2w]) == 1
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
        expr: >-
          paxpay:serving * on (job, instance) group_left () paxpay_policy_epoch
            < on (job, era) group_left ()
          max by (job, era) (paxpay:serving * on (job, instance) group_left () paxpay_policy_epoch)
        for: 5m
        labels: { severity: warning }
        annotations:
          summary: "{{ $labels.instance }} holds an older policy than another member of its committee."
      - alert: PaxPayNetworkFileBehind
        expr: >-
          paxpay:serving * on (job, instance) group_left () paxpay_network_version
            < on (job, era) group_left ()
          max by (job, era) (paxpay:serving * on (job, instance) group_left () paxpay_network_version)
        for: 5m
        labels: { severity: warning }
        annotations:
          summary: "{{ $labels.instance }} holds an older network file than another member of its committee."
      - alert: PaxPayAwaitingPeers
        expr: paxpay_awaiting_peers == 1 and on (job, instance) paxpay:serving
        for: 5m
        labels: { severity: critical }
        annotations:
          summary: "{{ $labels.instance }} signs nothing, since too few peers have answered it after its start."
      - alert: PaxPayRebuildUnfinished
        expr: paxpay_rebuilding == 1 and on (job, instance) paxpay:serving
        for: 1h
        labels: { severity: warning }
        annotations:
          summary: "{{ $labels.instance }} has not rebuilt its log since its recovery. Recover no other validator yet."
      - alert: PaxPayUnsignedRequestsGrowing
        # Half-signed transfers can stay unsigned for good, so only a lasting rise is a fault.
        expr: delta(paxpay_unsigned_requests[30m]) > 0 and on (job, instance) paxpay:serving
        for: 1h
        labels: { severity: warning }
        annotations:
          summary: "{{ $labels.instance }} keeps finding requests in its peers' logs that it cannot sign."
      - alert: PaxPayArchiveHasHoles
        expr: paxpay_archive_holes > 0
        for: 15m
        labels: { severity: warning }
        annotations:
          summary: "{{ $labels.instance }} lacks segments of its archive. `paxpay-validator check-archive` names them."
      - alert: PaxPayHandoverStalled
        # A new member's era is one above that of the members who seal their logs for it.
        expr: >-
          paxpay_era and on (job, instance) paxpay_phase{phase="following"} == 1
            and on (job, instance) (paxpay_era <= on (job) group_left ()
              1 + max by (job) (paxpay_era and on (job, instance) paxpay_phase{phase="sealed"} == 1))
        for: 10m
        labels: { severity: critical }
        annotations:
          summary: "{{ $labels.instance }} has not taken over, though the former committee has begun to seal its logs."
      # Only a pooled network has the metrics of the remaining rules.
      - alert: PaxPayChainUnread
        expr: paxpay_chain_up == 0
        for: 5m
        labels: { severity: warning }
        annotations:
          summary: "{{ $labels.instance }} cannot believe its chain node, and takes no deposits. Its log gives the cause."
      - alert: PaxPayChainStalled
        expr: time() - paxpay_chain_finalized_timestamp_seconds > 3600
        for: 5m
        labels: { severity: warning }
        annotations:
          summary: "The chain node of {{ $labels.instance }} has finalized no block for an hour."
      - alert: PaxPayPoolPaused
        expr: paxpay_pool_paused == 1
        labels: { severity: critical }
        annotations:
          summary: "The pool is paused, as {{ $labels.instance }} sees it. A quorum ends that with `paxpay pool resume`."
      - alert: PaxPayPoolNotHandedOver
        expr: paxpay_pool_era < paxpay_era and on (job, instance) paxpay:serving
        for: 1h
        labels: { severity: critical }
        annotations:
          summary: "The pool does not know the committee of {{ $labels.instance }}. Run `paxpay pool submit`."

# Tests of the alert rules, for `promtool test rules`. A series has one sample a minute, and `1x59` is
# sixty samples of 1.
rule_files: [../deploy/alerts.yml]
evaluation_interval: 1m

tests:
  # Two members stand for each committee. The new ones start at minutes 10 and 40, and follow for hours
  # under the next network file. The old ones seal at minutes 180 and 181, and the new ones open a minute
  # later. The policy changes at minutes 100 and 200. The new ones close at minute 300, and keep three
  # half-signed transfers for good. The old ones are switched off at minutes 320 and 340.
  - name: no rule fires through a change of committee
    interval: 1m
    input_series:
      - { series: 'up{job="paxpay",instance="old-1"}', values: 1x319 0x100 }
      - { series: 'up{job="paxpay",instance="old-2"}', values: 1x339 0x80 }
      - { series: 'up{job="paxpay",instance="new-1"}', values: _x10 1x410 }
      - { series: 'up{job="paxpay",instance="new-2"}', values: _x40 1x380 }
      - { series: 'paxpay_era{job="paxpay",instance="old-1"}', values: 1x319 stale }
      - { series: 'paxpay_era{job="paxpay",instance="old-2"}', values: 1x339 stale }
      - { series: 'paxpay_era{job="paxpay",instance="new-1"}', values: _x10 2x410 }
      - { series: 'paxpay_era{job="paxpay",instance="new-2"}', values: _x40 2x380 }
      - { series: 'paxpay_phase{job="paxpay",instance="old-1",phase="closed"}', values: 1x179 0x139 stale }
      - { series: 'paxpay_phase{job="paxpay",instance="old-1",phase="sealed"}', values: 0x179 1x139 stale }
      - { series: 'paxpay_phase{job="paxpay",instance="old-2",phase="closed"}', values: 1x180 0x158 stale }
      - { series: 'paxpay_phase{job="paxpay",instance="old-2",phase="sealed"}', values: 0x180 1x158 stale }
      - { series: 'paxpay_phase{job="paxpay",instance="new-1",phase="following"}', values: _x10 1x171 0x238 }
      - { series: 'paxpay_phase{job="paxpay",instance="new-1",phase="open"}', values: _x10 0x171 1x117 0x120 }
      - { series: 'paxpay_phase{job="paxpay",instance="new-1",phase="closed"}', values: _x10 0x289 1x120 }
      - { series: 'paxpay_phase{job="paxpay",instance="new-2",phase="following"}', values: _x40 1x141 0x238 }
      - { series: 'paxpay_phase{job="paxpay",instance="new-2",phase="open"}', values: _x40 0x141 1x117 0x120 }
      - { series: 'paxpay_phase{job="paxpay",instance="new-2",phase="closed"}', values: _x40 0x259 1x120 }
      - { series: 'paxpay_network_version{job="paxpay",instance="old-1"}', values: 1x179 2x139 stale }
      - { series: 'paxpay_network_version{job="paxpay",instance="old-2"}', values: 1x180 2x158 stale }
      - { series: 'paxpay_network_version{job="paxpay",instance="new-1"}', values: _x10 2x239 3x170 }
      - { series: 'paxpay_network_version{job="paxpay",instance="new-2"}', values: _x40 2x209 3x170 }
      - { series: 'paxpay_policy_epoch{job="paxpay",instance="old-1"}', values: 4x99 5x219 stale }
      - { series: 'paxpay_policy_epoch{job="paxpay",instance="old-2"}', values: 4x99 5x239 stale }
      - { series: 'paxpay_policy_epoch{job="paxpay",instance="new-1"}', values: _x10 0x9 4x80 5x98 6x220 }
      - { series: 'paxpay_policy_epoch{job="paxpay",instance="new-2"}', values: _x40 0x9 4x50 5x98 6x220 }
      - { series: 'paxpay_peer_up{job="paxpay",instance="old-2",peer="1"}', values: 1x180 stale }
      - { series: 'paxpay_peer_up{job="paxpay",instance="new-1",peer="4"}', values: _x182 0 1x237 }
      - { series: 'paxpay_awaiting_peers{job="paxpay",instance="new-1"}', values: _x10 1x29 0x380 }
      - { series: 'paxpay_rebuilding{job="paxpay",instance="new-1"}', values: _x10 0x410 }
      - { series: 'paxpay_archive_holes{job="paxpay",instance="old-1"}', values: 0x319 stale }
      - { series: 'paxpay_unsigned_requests{job="paxpay",instance="new-1"}', values: _x10 0+2x171 3x238 }
      - series: 'paxpay_submissions_total{job="paxpay",instance="new-1",outcome="waiting"}'
        values: _x10 0x169 500 900x239
      - series: 'paxpay_submissions_total{job="paxpay",instance="old-1",outcome="sealed"}'
        values: 0x179 0+90x139 stale
    promql_expr_test:
      - expr: count by (alertname, instance) (count_over_time(ALERTS{alertstate="firing"}[7h]))
        eval_time: 7h
        exp_samples: []

  # Each instance is named after its fault, and `well` has none.
  - name: each fault fires its own rule and no other
    interval: 1m
    input_series:
      - { series: 'up{job="paxpay",instance="down"}', values: 1x9 0x110 }
      - { series: 'paxpay_phase{job="paxpay",instance="down",phase="sealed"}', values: 0x9 stale }
      - { series: 'paxpay_store_up{job="paxpay",instance="store"}', values: 0x120 }
      - { series: 'paxpay_submissions_total{job="paxpay",instance="failing",outcome="failed"}', values: 0+1x120 }
      - { series: 'paxpay_submissions_total{job="paxpay",instance="busy",outcome="overloaded"}', values: 0+600x120 }
      - { series: 'paxpay_archive_up{job="paxpay",instance="archive"}', values: 0x120 }
      - { series: 'paxpay_archive_holes{job="paxpay",instance="holes"}', values: 2x120 }
      - { series: 'paxpay_peer_up{job="paxpay",instance="peer",peer="2"}', values: 0x120 }
      - { series: 'paxpay_era{job="paxpay",instance="well"}', values: 2x120 }
      - { series: 'paxpay_phase{job="paxpay",instance="well",phase="closed"}', values: 1x120 }
      - { series: 'paxpay_policy_epoch{job="paxpay",instance="well"}', values: 5x120 }
      - { series: 'paxpay_network_version{job="paxpay",instance="well"}', values: 3x120 }
      - { series: 'paxpay_unsigned_requests{job="paxpay",instance="well"}', values: 0x19 7x100 }
      - { series: 'paxpay_era{job="paxpay",instance="behind"}', values: 2x120 }
      - { series: 'paxpay_phase{job="paxpay",instance="behind",phase="open"}', values: 1x120 }
      - { series: 'paxpay_policy_epoch{job="paxpay",instance="behind"}', values: 4x120 }
      - { series: 'paxpay_network_version{job="paxpay",instance="behind"}', values: 2x120 }
      - { series: 'paxpay_era{job="paxpay",instance="recovered"}', values: 2x120 }
      - { series: 'paxpay_phase{job="paxpay",instance="recovered",phase="closed"}', values: 1x120 }
      - { series: 'paxpay_awaiting_peers{job="paxpay",instance="recovered"}', values: 1x120 }
      - { series: 'paxpay_rebuilding{job="paxpay",instance="recovered"}', values: 1x120 }
      - { series: 'paxpay_unsigned_requests{job="paxpay",instance="recovered"}', values: 0+5x120 }
      - { series: 'paxpay_era{job="paxpay",instance="sealed"}', values: 1x120 }
      - { series: 'paxpay_phase{job="paxpay",instance="sealed",phase="sealed"}', values: 1x120 }
      - { series: 'paxpay_era{job="paxpay",instance="stalled"}', values: 2x120 }
      - { series: 'paxpay_phase{job="paxpay",instance="stalled",phase="following"}', values: 1x120 }
      - { series: 'paxpay_chain_up{job="paxpay",instance="well"}', values: 1x120 }
      - { series: 'paxpay_chain_finalized_timestamp_seconds{job="paxpay",instance="well"}', values: 0+60x120 }
      - { series: 'paxpay_pool_era{job="paxpay",instance="well"}', values: 1x29 2x90 }
      - { series: 'paxpay_chain_up{job="paxpay",instance="chain"}', values: 0x120 }
      - { series: 'paxpay_chain_finalized_timestamp_seconds{job="paxpay",instance="behind"}', values: 0x120 }
      - { series: 'paxpay_pool_era{job="paxpay",instance="behind"}', values: 1x120 }
      - { series: 'paxpay_pool_paused{job="paxpay",instance="paused"}', values: 1x120 }
      # A member of the next change follows while one of the last change is still running, sealed.
      - { series: 'paxpay_era{job="paxpay",instance="next"}', values: 3x120 }
      - { series: 'paxpay_phase{job="paxpay",instance="next",phase="following"}', values: 1x120 }
    promql_expr_test:
      - expr: count by (alertname, instance) (count_over_time(ALERTS{alertstate="firing"}[2h]))
        eval_time: 2h
        exp_samples:
          - { labels: '{alertname="PaxPayValidatorDown",instance="down"}', value: 1 }
          - { labels: '{alertname="PaxPayStoreFailing",instance="store"}', value: 1 }
          - { labels: '{alertname="PaxPayRequestsFailing",instance="failing"}', value: 1 }
          - { labels: '{alertname="PaxPayOverloaded",instance="busy"}', value: 1 }
          - { labels: '{alertname="PaxPayArchiveFailing",instance="archive"}', value: 1 }
          - { labels: '{alertname="PaxPayArchiveHasHoles",instance="holes"}', value: 1 }
          - { labels: '{alertname="PaxPayPeerUnread",instance="peer"}', value: 1 }
          - { labels: '{alertname="PaxPayPolicyBehind",instance="behind"}', value: 1 }
          - { labels: '{alertname="PaxPayNetworkFileBehind",instance="behind"}', value: 1 }
          - { labels: '{alertname="PaxPayAwaitingPeers",instance="recovered"}', value: 1 }
          - { labels: '{alertname="PaxPayRebuildUnfinished",instance="recovered"}', value: 1 }
          - { labels: '{alertname="PaxPayUnsignedRequestsGrowing",instance="recovered"}', value: 1 }
          - { labels: '{alertname="PaxPayHandoverStalled",instance="stalled"}', value: 1 }
          - { labels: '{alertname="PaxPayChainUnread",instance="chain"}', value: 1 }
          - { labels: '{alertname="PaxPayChainStalled",instance="behind"}', value: 1 }
          - { labels: '{alertname="PaxPayPoolPaused",instance="paused"}', value: 1 }
          - { labels: '{alertname="PaxPayPoolNotHandedOver",instance="behind"}', value: 1 }

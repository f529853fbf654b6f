# For `promtool test rules`. Each case lists all that is firing, so a rule that fires wrongly fails it too.
rule_files: [../../net/console/alerts.yml]
evaluation_interval: 1m
tests:
  - interval: 1m
    input_series:
      - {series: 'hotshelf_up{instance="dead"}', values: 0x30}
      - {series: 'hotshelf_state{instance="dead",state="loading"}', values: 0x30}
      - {series: 'hotshelf_up{instance="new"}', values: 0x30}
      - {series: 'hotshelf_state{instance="new",state="loading"}', values: 1x30}
      - {series: 'hotshelf_leader{instance="alone"}', values: 1x30}
      - {series: 'hotshelf_writable{instance="alone"}', values: 0x30}
      - {series: 'hotshelf_leader{instance="follower"}', values: 0x30}
      - {series: 'hotshelf_writable{instance="follower"}', values: 0x30}
      - {series: 'hotshelf_memory_used_bytes{instance="full"}', values: 60x30}
      - {series: 'hotshelf_memory_available_bytes{instance="full"}', values: 20x30}
      - {series: 'hotshelf_memory_capacity_bytes{instance="full"}', values: 100x30}
      - {series: 'hotshelf_refusals_total{instance="full",word="OOM"}', values: 0+5x30}
      - {series: 'hotshelf_disk_full{instance="cramped"}', values: 1x30}
      - {series: 'hotshelf_disk_full{instance="busy"}', values: 0x30}
      - {series: 'hotshelf_refusals_total{instance="busy",word="SOLD_OUT"}', values: 0+500x30}
    promql_expr_test:
      - expr: count by (alertname, instance) (ALERTS{alertstate="firing"})
        eval_time: 25m
        exp_samples:
          - {labels: '{alertname="HotshelfDown",instance="dead"}', value: 1}
          - {labels: '{alertname="HotshelfDiskFull",instance="cramped"}', value: 1}
          - {labels: '{alertname="HotshelfStillLoading",instance="new"}', value: 1}
          - {labels: '{alertname="HotshelfCannotWrite",instance="alone"}', value: 1}
          - {labels: '{alertname="HotshelfMemoryFilling",instance="full"}', value: 1}
          - {labels: '{alertname="HotshelfOutOfMemory",instance="full"}', value: 1}

  - interval: 1m
    input_series:
      - {series: 'hotshelf_events_disk_bytes{topic="todo"}', values: 2000000000x30}
      - {series: 'hotshelf_events_kept{topic="todo"}', values: 1000x30}
      - {series: 'hotshelf_consumer_lag_events{topic="todo",consumer="dead",tenant="grocery"}', values: 700+10x30}
      - {series: 'hotshelf_consumer_lag_events{topic="todo",consumer="gaining"}', values: 700-10x30}
      - {series: 'hotshelf_consumer_lag_events{topic="todo",consumer="idle"}', values: 0x30}
      - {series: 'hotshelf_events_disk_bytes{topic="board"}', values: 0x30}
      - {series: 'hotshelf_events_kept{topic="board"}', values: 1x30}
      - {series: 'hotshelf_consumer_lag_events{topic="board",consumer="prizes"}', values: 1x30}
    promql_expr_test:
      - expr: count by (alertname, consumer) (ALERTS{alertstate="firing"})
        eval_time: 25m
        exp_samples:
          - {labels: '{alertname="HotshelfConsumerHoldsDisk",consumer="dead"}', value: 1}
          - {labels: '{alertname="HotshelfConsumerStuck",consumer="dead"}', value: 1}
          - {labels: '{alertname="HotshelfConsumerStuck",consumer="prizes"}', value: 1}

  - interval: 1m
    input_series:
      - {series: 'hotshelf_clock_step_seconds{instance="ahead"}', values: 31536000x30}
      - {series: 'hotshelf_clock_step_seconds{instance="behind"}', values: -7200x30}
      - {series: 'hotshelf_clock_step_seconds{instance="accepted"}', values: 7200x10 0x20}
      - {series: 'hotshelf_certificate_remaining_seconds{instance="expiring",of="server"}', values: 1209700-60x30}
      - {series: 'hotshelf_certificate_remaining_seconds{instance="renewed",of="console"}', values: 60x10 7776000x20}
      - {series: 'hotshelf_etcd_alarm{instance="nospace"}', values: 1x30}
      - {series: 'hotshelf_etcd_alarm{instance="disarmed"}', values: 1x10 0x20}
      - {series: 'hotshelf_stale{instance="cut-off"}', values: 1x30}
      - {series: 'hotshelf_stale{instance="failing-over"}', values: 0x24 1 0x5}
      - {series: 'hotshelf_scrape_admitted{instance="tokenless"}', values: 0x30}
      - {series: 'hotshelf_scrape_admitted{instance="admitted"}', values: 1x30}
    promql_expr_test:
      - expr: count by (alertname, instance) (ALERTS{alertstate="firing"})
        eval_time: 25m
        exp_samples:
          - {labels: '{alertname="HotshelfClockStepped",instance="ahead"}', value: 1}
          - {labels: '{alertname="HotshelfClockStepped",instance="behind"}', value: 1}
          - {labels: '{alertname="HotshelfCertificateExpiring",instance="expiring"}', value: 1}
          - {labels: '{alertname="HotshelfEtcdAlarm",instance="nospace"}', value: 1}
          - {labels: '{alertname="HotshelfStale",instance="cut-off"}', value: 1}
          - {labels: '{alertname="HotshelfScrapeLacksToken",instance="tokenless"}', value: 1}

  - interval: 1m
    input_series:
      - {series: 'hotshelf_board_records_total{instance="old",board="stopped"}', values: 0+500x10}
      - {series: 'hotshelf_board_records_total{instance="new",board="stopped"}', values: 0x420}
      - {series: 'hotshelf_board_last_record_age_seconds{instance="new",board="stopped"}', values: 0x10 0+60x410}
      - {series: 'hotshelf_board_records_total{instance="new",board="busy"}', values: 0+500x420}
      - {series: 'hotshelf_board_last_record_age_seconds{instance="new",board="busy"}', values: 0x420}
      - {series: 'hotshelf_board_records_total{instance="new",board="rare"}', values: 0+1x10 10x410}
      - {series: 'hotshelf_board_last_record_age_seconds{instance="new",board="rare"}', values: 0x10 0+60x410}
      - {series: 'hotshelf_leader{instance="new"}', values: 1x420}
      - {series: 'hotshelf_writable{instance="new"}', values: 1x420}
      - {series: 'hotshelf_board_frozen{instance="new",board="forgotten"}', values: 1x420}
      - {series: 'hotshelf_board_frozen{instance="follower",board="forgotten"}', values: 1x420}
      - {series: 'hotshelf_board_frozen{instance="new",board="repaired"}', values: 1x200 0x220}
    promql_expr_test:
      - expr: count by (alertname, board) (ALERTS{alertstate="firing"})
        eval_time: 40m
        exp_samples:
          - {labels: '{alertname="HotshelfBoardQuiet",board="stopped"}', value: 1}
      - expr: count by (alertname, board) (ALERTS{alertstate="firing"})
        eval_time: 400m
        exp_samples:
          - {labels: '{alertname="HotshelfBoardStaysFrozen",board="forgotten"}', value: 1}

  - interval: 1m
    input_series:
      - {series: 'hotshelf_gates_checked_total{instance="a",kind="sudden"}', values: 0+600x420}
      - {series: 'hotshelf_gates_blocked_total{instance="a",kind="sudden"}', values: 0+6x180 1086+300x240}
      - {series: 'hotshelf_gates_checked_total{instance="a",kind="always"}', values: 0+600x420}
      - {series: 'hotshelf_gates_blocked_total{instance="a",kind="always"}', values: 0+300x420}
      - {series: 'hotshelf_gates_checked_total{instance="a",kind="rare"}', values: 0+2x420}
      - {series: 'hotshelf_gates_blocked_total{instance="a",kind="rare"}', values: 0x180 0+2x240}
      - {series: 'hotshelf_gates_checked_total{instance="a",kind="new"}', values: _x180 0+600x240}
      - {series: 'hotshelf_gates_blocked_total{instance="a",kind="new"}', values: _x180 0+600x240}
      - {series: 'hotshelf_purge_running_seconds{instance="a"}', values: 0+60x420}
    promql_expr_test:
      - expr: count by (alertname, kind) (ALERTS{alertstate="firing"})
        eval_time: 190m
        exp_samples:
          - {labels: '{alertname="HotshelfKindBlocksMany",kind="sudden"}', value: 1}
          - {labels: '{alertname="HotshelfKindBlocksMany",kind="new"}', value: 1}
      - expr: count by (alertname, kind) (ALERTS{alertstate="firing"})
        eval_time: 400m
        exp_samples:
          - {labels: '{alertname="HotshelfPurgeOverdue"}', value: 1}

  - interval: 1m
    input_series:
      - {series: 'hotshelf_leader{instance="a"}', values: 1x9}
      - {series: 'hotshelf_writable{instance="a"}', values: 1x9}
      - {series: 'hotshelf_coupon_stock{instance="a",coupon="low"}', values: 1000x9}
      - {series: 'hotshelf_coupon_stock_left{instance="a",coupon="low"}', values: 120-10x9}
      - {series: 'hotshelf_coupon_stock{instance="follower",coupon="low"}', values: 1000x9}
      - {series: 'hotshelf_coupon_stock_left{instance="follower",coupon="low"}', values: 120-10x9}
      - {series: 'hotshelf_coupon_stock{instance="a",coupon="plenty"}', values: 1000x9}
      - {series: 'hotshelf_coupon_stock_left{instance="a",coupon="plenty"}', values: 100x9}
      - {series: 'hotshelf_coupon_stock{instance="a",coupon="gone"}', values: 1000x9}
      - {series: 'hotshelf_coupon_stock_left{instance="a",coupon="gone"}', values: 0x9}
    promql_expr_test:
      - expr: count by (alertname, coupon) (ALERTS{alertstate="firing"})
        eval_time: 8m
        exp_samples:
          - {labels: '{alertname="HotshelfStockLow",coupon="low"}', value: 1}

  - interval: 1m
    input_series:
      - {series: 'hotshelf_kafka_stalled_seconds{connector="stuck"}', values: 0+60x20}
      - {series: 'hotshelf_kafka_stalled_seconds{connector="busy"}', values: 3x20}
      - {series: 'hotshelf_kafka_errors_total{connector="stuck",side="kafka"}', values: 0+5x20}
      - {series: 'hotshelf_kafka_errors_total{connector="busy",side="server"}', values: 0x15 9x4}
      - {series: 'hotshelf_kafka_dead_letters{connector="stuck"}', values: 0x20}
      - {series: 'hotshelf_kafka_dead_letters{connector="busy"}', values: 2x20}
      - {series: 'hotshelf_sql_lag_seconds{connector="stuck"}', values: 0+60x20}
      - {series: 'hotshelf_sql_lag_seconds{connector="busy"}', values: 40x20}
    promql_expr_test:
      - expr: count by (alertname, connector) (ALERTS{alertstate="firing"})
        eval_time: 19m
        exp_samples:
          - {labels: '{alertname="HotshelfKafkaStalled",connector="stuck"}', value: 1}
          - {labels: '{alertname="HotshelfKafkaErrors",connector="stuck"}', value: 1}
          - {labels: '{alertname="HotshelfKafkaDeadLetters",connector="busy"}', value: 1}
          - {labels: '{alertname="HotshelfMirrorLagging",connector="stuck"}', value: 1}

  - interval: 15s
    input_series:
      - {series: 'hotshelf_shard_withheld{instance="withheld"}', values: 1x100}
      - {series: 'hotshelf_shard_withheld{instance="starting"}', values: 0x98 1 1}
      - {series: 'hotshelf_shard_leaderless_slots{instance="sees",job="broken"}', values: 8192x100}
      - {series: 'hotshelf_shard_map_age_seconds{instance="sees",job="broken"}', values: 0x100}
      - {series: 'hotshelf_shard_leaderless_slots{instance="outdated",job="whole"}', values: 8192x100}
      - {series: 'hotshelf_shard_map_age_seconds{instance="outdated",job="whole"}', values: 0+15x100}
      - {series: 'hotshelf_shard_leaderless_slots{instance="current",job="whole"}', values: 0x100}
      - {series: 'hotshelf_shard_map_age_seconds{instance="current",job="whole"}', values: 0x100}
      - {series: 'hotshelf_shard_catalog_link_up{instance="cut-off"}', values: 0x100}
      - {series: 'hotshelf_shard_catalog_link_up{instance="failover"}', values: 1x98 0 0}
      - {series: 'hotshelf_shard_catalog_lag_seconds{instance="behind"}', values: 0+15x100}
      - {series: 'hotshelf_shard_catalog_lag_seconds{instance="busy"}', values: 1x100}
    promql_expr_test:
      - expr: count by (alertname, instance, job) (ALERTS{alertstate="firing"})
        eval_time: 25m
        exp_samples:
          - {labels: '{alertname="HotshelfShardWithheld",instance="withheld"}', value: 1}
          - {labels: '{alertname="HotshelfShardLeaderless",job="broken"}', value: 1}
          - {labels: '{alertname="HotshelfShardCannotReachEtcd",instance="outdated",job="whole"}', value: 1}
          - {labels: '{alertname="HotshelfShardCannotReachCatalog",instance="cut-off"}', value: 1}
          - {labels: '{alertname="HotshelfShardCatalogLagging",instance="behind"}', value: 1}

  - interval: 15s
    input_series:
      - {series: 'hotshelf_shard_move_idle_seconds{instance="frozen"}', values: 0x98 15 30}
      - {series: 'hotshelf_shard_move_stage{instance="frozen",stage="frozen"}', values: 1x100}
      - {series: 'hotshelf_shard_move_idle_seconds{instance="stuck"}', values: 0+15x100}
      - {series: 'hotshelf_shard_move_stage{instance="stuck",stage="frozen"}', values: 0x100}
      - {series: 'hotshelf_shard_move_stage{instance="stuck",stage="aborted"}', values: 1x100}
      - {series: 'hotshelf_shard_move_idle_seconds{instance="endless"}', values: 0x100}
      - {series: 'hotshelf_shard_move_running_seconds{instance="endless"}', values: 3000+15x100}
      - {series: 'hotshelf_shard_move_running_seconds{instance="big"}', values: 0+15x100}
      - {series: 'hotshelf_shard_stock_refusals_total{instance="starved"}', values: 0+1x100}
      - {series: 'hotshelf_shard_stock_refusals_total{instance="once"}', values: 0x94 9x5}
      - {series: 'hotshelf_shard_stock_waits_total{instance="waiting"}', values: 0+100x100}
      - {series: 'hotshelf_shard_stock_waits_total{instance="selling-out"}', values: 0x90 0+100x9}
      - {series: 'hotshelf_shard_has_catalog{instance="catalog"}', values: 1x100}
      - {series: 'hotshelf_leader{instance="catalog"}', values: 1x100}
      - {series: 'hotshelf_coupon_stock{instance="catalog"}', values: 100x100}
      - {series: 'hotshelf_coupon_stock_left{instance="catalog"}', values: 5x100}
      - {series: 'hotshelf_shard_has_catalog{instance="other"}', values: 0x100}
      - {series: 'hotshelf_leader{instance="other"}', values: 1x100}
      - {series: 'hotshelf_coupon_stock{instance="other"}', values: 100x100}
      - {series: 'hotshelf_coupon_stock_left{instance="other"}', values: 5x100}
    promql_expr_test:
      - expr: count by (alertname, instance, job) (ALERTS{alertstate="firing"})
        eval_time: 25m
        exp_samples:
          - {labels: '{alertname="HotshelfMoveHoldsWrites",instance="frozen"}', value: 1}
          - {labels: '{alertname="HotshelfMoveStuck",instance="stuck"}', value: 1}
          - {labels: '{alertname="HotshelfMoveSlow",instance="endless"}', value: 1}
          - {labels: '{alertname="HotshelfClaimsRefusedForStock",instance="starved"}', value: 1}
          - {labels: '{alertname="HotshelfClaimsWaitForStock",instance="waiting"}', value: 1}
          - {labels: '{alertname="HotshelfStockLow",instance="catalog"}', value: 1}

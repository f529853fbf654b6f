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
      - {series: 'hotshelf_memory_used_bytes{instance="full"}', values: 80x30}
      - {series: 'hotshelf_memory_capacity_bytes{instance="full"}', values: 100x30}
      - {series: 'hotshelf_refusals_total{instance="full",word="OOM"}', values: 0+5x30}
      - {series: 'hotshelf_refusals_total{instance="busy",word="SOLD_OUT"}', values: 0+500x30}
    promql_expr_test:
      - expr: count by (alertname, instance) (ALERTS{alertstate="firing"})
        eval_time: 25m
        exp_samples:
          - {labels: '{alertname="HotshelfDown",instance="dead"}', value: 1}
          - {labels: '{alertname="HotshelfStillLoading",instance="new"}', value: 1}
          - {labels: '{alertname="HotshelfCannotWrite",instance="alone"}', value: 1}
          - {labels: '{alertname="HotshelfMemoryFilling",instance="full"}', value: 1}
          - {labels: '{alertname="HotshelfOutOfMemory",instance="full"}', value: 1}

  - interval: 1m
    input_series:
      - {series: 'hotshelf_events_total{topic="todo"}', values: 5000+10x30}
      - {series: 'hotshelf_events_kept{topic="todo"}', values: 1000x30}
      - {series: 'hotshelf_consumer_lag_events{topic="todo",consumer="dead"}', values: 700+10x30}
      - {series: 'hotshelf_consumer_lag_events{topic="todo",consumer="gaining"}', values: 700-10x30}
      - {series: 'hotshelf_consumer_lag_events{topic="todo",consumer="idle"}', values: 0x30}
      - {series: 'hotshelf_events_total{topic="board"}', values: 1x30}
      - {series: 'hotshelf_events_kept{topic="board"}', values: 1x30}
      - {series: 'hotshelf_consumer_lag_events{topic="board",consumer="prizes"}', values: 1x30}
    promql_expr_test:
      - expr: count by (alertname, consumer) (ALERTS{alertstate="firing"})
        eval_time: 25m
        exp_samples:
          - {labels: '{alertname="HotshelfConsumerAboutToLoseEvents",consumer="dead"}', value: 1}
          - {labels: '{alertname="HotshelfConsumerStuck",consumer="dead"}', value: 1}
          - {labels: '{alertname="HotshelfConsumerStuck",consumer="prizes"}', value: 1}

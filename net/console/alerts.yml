# Prometheus rules for `hotshelf console`, scraped as job "hotshelf" every 15 s or so.
#
#   critical  users are being refused now: wake someone
#   major     one more fault, or a little more time, and they will be: wake someone
#   warning   see to it within the working day
#   info      context for the others; notify nobody
groups:
  - name: hotshelf-critical
    rules:
      - alert: HotshelfDown
        expr: hotshelf_up == 0 unless ignoring (state) hotshelf_state{state="loading"} == 1
        for: 1m
        labels: {severity: critical}
        annotations:
          summary: "{{ $labels.instance }} is not running."
          action: Read the console's /health and the server's log. A restart takes about a second for each million records.
      - alert: HotshelfCannotWrite
        expr: hotshelf_leader == 1 and hotshelf_writable == 0
        for: 30s
        labels: {severity: critical}
        annotations:
          summary: "{{ $labels.instance }} leads, but has no follower that has caught up."
          action: Bring a follower back, or restart the leader with --ack disk and accept that risk.
      - alert: HotshelfStale
        expr: hotshelf_stale == 1
        for: 1m
        labels: {severity: critical}
        annotations:
          summary: "{{ $labels.instance }} refuses reads, as it may be over 5 s behind its leader."
          action: Read master_link_error in its INFO. If every node says this, nobody leads.
      - alert: HotshelfOutOfMemory
        expr: increase(hotshelf_refusals_total{word="OOM"}[2m]) > 0
        labels: {severity: critical}
        annotations:
          summary: "{{ $labels.instance }} is refusing new data."
          action: Drop an old board or sorted set, or raise the limit with CONFIG SET maxmemory.
      - alert: HotshelfDiskFull
        expr: hotshelf_disk_full == 1
        labels: {severity: critical}
        annotations:
          summary: "The disk of {{ $labels.instance }} is full, so it refuses writes."
          action: Make room, and it resumes by itself. If it leads, FAILOVER to a node that has room.
      - alert: HotshelfDiskStalled
        expr: hotshelf_sync_pending_seconds > 5
        labels: {severity: critical}
        annotations:
          summary: "A sync on {{ $labels.instance }} has taken {{ $value | humanizeDuration }}."
          action: Look at the disk. Writes get TRYAGAIN meanwhile.
      - alert: HotshelfShardWithheld
        expr: hotshelf_shard_withheld == 1
        for: 1m
        labels: {severity: critical}
        annotations:
          summary: "{{ $labels.instance }}, of shard {{ $labels.shard }}, serves nothing."
          action: Read shard_withheld and shard_error in its INFO.
      - alert: HotshelfShardLeaderless
        expr: max by (job) (hotshelf_shard_leaderless_slots and hotshelf_shard_map_age_seconds < 10) > 0
        for: 30s
        labels: {severity: critical}
        annotations:
          summary: "{{ $value }} slots have no leader, so their users are refused."
          action: The console's page and `hotshelf cluster status` name the shard. Start its nodes.
      - alert: HotshelfMoveHoldsWrites
        expr: >
          hotshelf_shard_move_idle_seconds > 10
          and ignoring (stage) hotshelf_shard_move_stage{stage=~"frozen|confirmed"} == 1
        labels: {severity: critical}
        annotations:
          summary: "Slots that shard {{ $labels.shard }} is moving have taken no writes for {{ $value | humanizeDuration }}."
          action: The switch needs etcd and the leaders of both shards. Read shard_error in their INFO.
      - alert: HotshelfClaimsRefusedForStock
        expr: rate(hotshelf_shard_stock_refusals_total[1m]) > 0
        for: 2m
        labels: {severity: critical}
        annotations:
          summary: "Claims on shard {{ $labels.shard }} get TRYAGAIN, as stock that is left does not reach it."
          action: Bring back the catalog's shard, or the shard that is down and holds the stock.

  - name: hotshelf-major
    rules:
      - alert: HotshelfUnwatched
        expr: up{job="hotshelf"} == 0
        for: 2m
        labels: {severity: major}
        annotations:
          summary: "The console at {{ $labels.instance }} does not answer, or refuses the token, so no other alert can fire."
          action: See whether the machine and the console are running, and read the target's error in Prometheus.
      - alert: HotshelfScrapeLacksToken
        expr: hotshelf_scrape_admitted == 0
        for: 2m
        labels: {severity: major}
        annotations:
          summary: "The console at {{ $labels.instance }} wants a token, so most alerts cannot fire."
          action: Give the console --key-file, and the scrape that key as its authorization.
      - alert: HotshelfKindBlocksMany
        expr: >
          (sum by (job, kind) (rate(hotshelf_gates_blocked_total[5m]))
            / (sum by (job, kind) (rate(hotshelf_gates_checked_total[5m])) > 1)) > 0.2
          unless (sum by (job, kind) (rate(hotshelf_gates_blocked_total[1h] offset 1h))
            / sum by (job, kind) (rate(hotshelf_gates_checked_total[1h] offset 1h))) > 0.1
        for: 2m
        labels: {severity: major}
        annotations:
          summary: "A kind of todo has begun to block {{ $value | humanizePercentage }} of the gates that check it."
          action: The label `kind` names it. If its source has gone wrong, send TODO.PAUSE with GATE.
      - alert: HotshelfClockStepped
        expr: hotshelf_clock_step_seconds != 0
        labels: {severity: major}
        annotations:
          summary: "The clock of {{ $labels.instance }} has stepped by {{ $value | humanizeDuration }}, and the server has not followed."
          action: If the machine's clock is wrong, set it right. If it is right, send CLOCK.ACCEPT.
      - alert: HotshelfCertificateExpiring
        expr: hotshelf_certificate_remaining_seconds < 14 * 86400
        labels: {severity: major}
        annotations:
          summary: "The {{ $labels.of }}'s certificate on {{ $labels.instance }} expires in {{ $value | humanizeDuration }}."
          action: Replace its files, or those of its authority, and send that process SIGHUP.
      - alert: HotshelfEtcdAlarm
        expr: hotshelf_etcd_alarm == 1
        for: 1m
        labels: {severity: major}
        annotations:
          summary: "The etcd of {{ $labels.instance }} has an alarm, so a failover may not go through."
          action: Run etcdctl alarm list. For NOSPACE, compact and defragment, and then etcdctl alarm disarm.
      - alert: HotshelfWritesTimingOut
        expr: rate(hotshelf_refusals_total{word="TRYAGAIN"}[1m]) > 0
        for: 2m
        labels: {severity: major}
        annotations:
          summary: "Writes on {{ $labels.instance }} keep waiting too long for the disk or a follower."
          action: Compare the sync time with the followers' lag.
      - alert: HotshelfMemoryNearlyFull
        expr: 1 - hotshelf_memory_available_bytes / hotshelf_memory_capacity_bytes > 0.9
        for: 2m
        labels: {severity: major}
        annotations:
          summary: "{{ $labels.instance }} has used {{ $value | humanizePercentage }} of its memory."
          action: Raise the limit with CONFIG SET maxmemory, followers first, and --memory to match.
      - alert: HotshelfDiskNearlyFull
        expr: hotshelf_disk_free_bytes < 2 * hotshelf_checkpoint_bytes + 2^29
        for: 2m
        labels: {severity: major}
        annotations:
          summary: "{{ $labels.instance }} has {{ $value | humanize1024 }}B of disk left."
          action: Make room. On a full disk, the server refuses writes.
      - alert: HotshelfCannotFailOver
        expr: hotshelf_can_fail_over == 0
        for: 2m
        labels: {severity: major}
        annotations:
          summary: "No follower could take over from {{ $labels.instance }}."
          action: Read master_link_error in each follower's INFO.
      - alert: HotshelfFollowerCutOff
        expr: hotshelf_leader_link_up == 0
        for: 2m
        labels: {severity: major}
        annotations:
          summary: "{{ $labels.instance }} has no leader to follow."
          action: Read master_link_error in its INFO. If every node says this, nobody leads.
      - alert: HotshelfConsumerHoldsDisk
        expr: >
          hotshelf_consumer_lag_events / ignoring (consumer, tenant) group_left hotshelf_events_kept > 0.8
          and ignoring (consumer, tenant) hotshelf_events_disk_bytes > 1e9
        for: 2m
        labels: {severity: major}
        annotations:
          summary: "Consumer {{ $labels.consumer }} keeps over 1 GB of {{ $labels.topic }} events on the disk of {{ $labels.instance }}."
          action: Get the consumer going, or remove it with EVENTS.FORGET.
      - alert: HotshelfShardCannotReachEtcd
        expr: hotshelf_shard_map_age_seconds > 60
        labels: {severity: major}
        annotations:
          summary: "{{ $labels.instance }} has read no map from etcd for {{ $value | humanizeDuration }}."
          action: Read shard_error in its INFO. Until then it cannot fail over, and serves nothing if it restarts.
      - alert: HotshelfShardCannotReachCatalog
        expr: hotshelf_shard_catalog_link_up == 0
        for: 1m
        labels: {severity: major}
        annotations:
          summary: "Shard {{ $labels.shard }} cannot talk to the catalog's shard, so it gets no stock and no definitions."
          action: Read shard_error in the INFO of {{ $labels.instance }}.
      - alert: HotshelfShardCatalogLagging
        expr: hotshelf_shard_catalog_lag_seconds > 60
        labels: {severity: major}
        annotations:
          summary: "{{ $labels.instance }}, of shard {{ $labels.shard }}, has lacked a change of the catalog for {{ $value | humanizeDuration }}."
          action: It may be issuing a coupon that has been paused. Read shard_error in its leader's INFO, and look at its free memory.
      - alert: HotshelfMoveStuck
        expr: hotshelf_shard_move_idle_seconds > 120
        labels: {severity: major}
        annotations:
          summary: "The move on shard {{ $labels.shard }} has made no progress for {{ $value | humanizeDuration }}."
          action: The console's page names the other shard. Bring that back, or read shard_error in the INFO of both.

  - name: hotshelf-warning
    rules:
      - alert: HotshelfSlowWrites
        expr: histogram_quantile(0.99, rate(hotshelf_request_duration_seconds_bucket{class="write"}[5m])) > 0.05
        for: 10m
        labels: {severity: warning}
        annotations:
          summary: "One write in a hundred on {{ $labels.instance }} takes over {{ $value | humanizeDuration }}."
          action: If syncs are as slow, it is the disk. If reads are, the server's core is saturated.
      - alert: HotshelfSlowReads
        expr: histogram_quantile(0.99, rate(hotshelf_request_duration_seconds_bucket{class="read"}[5m])) > 0.025
        for: 10m
        labels: {severity: warning}
        annotations:
          summary: "One read in a hundred on {{ $labels.instance }} takes over {{ $value | humanizeDuration }}."
          action: Look for long reads or transactions, and move reads to attached processes or followers.
      - alert: HotshelfTimersLate
        expr: hotshelf_timer_lag_seconds > 3
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: "Deadlines or windows on {{ $labels.instance }} are {{ $value | humanizeDuration }} late."
          action: Give busy windows a longer step. Gates and claims stay right meanwhile.
      - alert: HotshelfFollowerLagging
        expr: hotshelf_replication_lag_seconds > 5
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.instance }} is {{ $value | humanizeDuration }} behind its leader."
          action: Look at its disk, its processor and the network.
      - alert: HotshelfStillLoading
        expr: hotshelf_state{state="loading"} == 1
        for: 10m
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.instance }} still has no data that it may show."
          action: Read master_link_error in its INFO. After an upgrade, restart the console.
      - alert: HotshelfConsumerStuck
        expr: min_over_time(hotshelf_consumer_lag_events[10m]) > 0 and resets(hotshelf_consumer_lag_events[10m]) == 0
        for: 10m
        labels: {severity: warning}
        annotations:
          summary: "A consumer of {{ $labels.topic }} on {{ $labels.instance }} is gaining no ground."
          action: See whether it is running.
      - alert: HotshelfCheckpointFailing
        expr: hotshelf_checkpoint_failed == 1
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.instance }} cannot make a checkpoint, so its log and its restart grow."
          action: The server's log has the cause.
      - alert: HotshelfMemoryFilling
        expr: 1 - hotshelf_memory_available_bytes / hotshelf_memory_capacity_bytes > 0.75
        for: 15m
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.instance }} has used {{ $value | humanizePercentage }} of its memory."
          action: Plan more --memory, or a shorter KEEP.
      - alert: HotshelfTurningClientsAway
        expr: increase(hotshelf_rejected_connections_total[5m]) > 0
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.instance }} is at its limit of connections."
          action: Look in CLIENT LIST for a client that leaks them.
      - alert: HotshelfBoardQuiet
        expr: >
          hotshelf_board_last_record_age_seconds > 900
          and on (job, board) sum by (job, board) (increase(hotshelf_board_records_total[2h])) > 1000
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: "A busy board on {{ $labels.instance }} has had no record for {{ $value | humanizeDuration }}."
          action: The label `board` names it. See whether its producers are running, and are being refused.
      - alert: HotshelfBoardStaysFrozen
        expr: hotshelf_board_frozen == 1 and on (instance) hotshelf_leader == 1
        for: 6h
        labels: {severity: warning}
        annotations:
          summary: "A board on {{ $labels.instance }} has been frozen for six hours, so its readers see old ranks."
          action: The label `board` names it. Send BOARD.THAW if the freeze has been forgotten.
      - alert: HotshelfStockLow
        expr: >
          0 < hotshelf_coupon_stock_left / hotshelf_coupon_stock < 0.1 and on (instance) hotshelf_leader == 1
          unless on (instance) hotshelf_shard_has_catalog == 0
        for: 1m
        labels: {severity: warning}
        annotations:
          summary: "A coupon on {{ $labels.instance }} has {{ $value | humanizePercentage }} of its stock left."
          action: The label `coupon` names it. If it is not meant to sell out, raise its stock with COUPON.STOCK.
      - alert: HotshelfClaimsWaitForStock
        expr: rate(hotshelf_shard_stock_waits_total[1m]) > 1
        for: 10m
        labels: {severity: warning}
        annotations:
          summary: "{{ $value | humanize }} claims a second on shard {{ $labels.shard }} wait for stock from another."
          action: That is usual only as a coupon sells out. Look at the write latency of the catalog's shard.
      - alert: HotshelfMoveSlow
        expr: hotshelf_shard_move_running_seconds > 3600
        labels: {severity: warning}
        annotations:
          summary: "The move on shard {{ $labels.shard }} has been under way for {{ $value | humanizeDuration }}."
          action: Its slots may change faster than they are copied. Move fewer at a time, or at a quiet hour.
      - alert: HotshelfPurgeOverdue
        expr: hotshelf_purge_running_seconds > 6 * 3600
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.instance }} has been purging erased users for {{ $value | humanizeDuration }}."
          action: Its files still have their names. Look in the server's log for a full disk or a damaged file.

  # For the /metrics of `hotshelf kafka`, scraped as a job of any name.
  - name: hotshelf-kafka
    rules:
      - alert: HotshelfKafkaStalled
        expr: hotshelf_kafka_stalled_seconds > 120
        labels: {severity: major}
        annotations:
          summary: "A connector on {{ $labels.instance }} has made no progress for {{ $value | humanizeDuration }}."
          action: Its log says what it is waiting for. Act before Kafka deletes messages, or events fill the disk.
      - alert: HotshelfKafkaErrors
        expr: increase(hotshelf_kafka_errors_total[5m]) > 0
        for: 10m
        labels: {severity: warning}
        annotations:
          summary: "A connector on {{ $labels.instance }} keeps meeting errors from the {{ $labels.side }} side."
          action: Its log has them. Check the brokers, and its credentials.
      - alert: HotshelfKafkaDeadLetters
        expr: hotshelf_kafka_dead_letters > 0
        labels: {severity: warning}
        annotations:
          summary: "The source of a connector on {{ $labels.instance }} has {{ $value }} dead letters."
          action: List them with `hotshelf kafka letters`, and replay or discard them. At 10,000 the connector waits.

  # The same for `hotshelf sql sync`.
  - name: hotshelf-sql
    rules:
      - alert: HotshelfMirrorLagging
        expr: hotshelf_sql_lag_seconds > 300
        labels: {severity: major}
        annotations:
          summary: "The mirror in {{ $labels.mirror }} has not been up to date for {{ $value | humanizeDuration }}."
          action: Its log says what it is waiting for. Meanwhile the changes that it lacks fill the server's disk.

  - name: hotshelf-info
    rules:
      - alert: HotshelfRestarted
        expr: hotshelf_uptime_seconds < 300
        labels: {severity: info}
        annotations:
          summary: "{{ $labels.instance }} started {{ $value | humanizeDuration }} ago."
      - alert: HotshelfRoleChanged
        expr: changes(hotshelf_leader[10m]) > 0
        labels: {severity: info}
        annotations:
          summary: "{{ $labels.instance }} has taken or given up the lead."
      - alert: HotshelfTodoKindPaused
        expr: hotshelf_todo_kind_paused == 1
        for: 1h
        labels: {severity: info}
        annotations:
          summary: "A kind of todo on {{ $labels.instance }} has been paused for an hour, and blocks nobody."

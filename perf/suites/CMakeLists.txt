# The benchmarks themselves.
hotshelf_folder(
    SOURCES board_bench.c claim_bench.c connections_bench.c coupon_bench.c failover_bench.c
        list_bench.c local_bench.c page_bench.c recovery_bench.c replication_bench.c resp_bench.c
        grants_bench.c nightly_bench.c restart_bench.c riders_bench.c
        sets_bench.c stalls_bench.c todo_bench.c window_bench.c)

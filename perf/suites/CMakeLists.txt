# The benchmarks themselves.
hotshelf_folder(
    SOURCES board.c connections.c coupon.c failover.c local.c recovery.c replication.c resp.c
        restart.c riders.c sets.c todo.c window.c)

# Sorted sets: parameters and handlers.
hotshelf_folder(
    SOURCES rank_range.c zset_combine.c zset_domain.c zset_expire.c zset_handlers.c zset_keys.c
        zset_members.c zset_pop.c zset_random.c zset_ranges.c zset_remove_range.c zset_scan.c
    INTERFACE zset_commands.h)

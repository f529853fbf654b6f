# Sorted sets: data in the segment, facts, checkpoint records and the validator.
hotshelf_folder(
    SOURCES combination.c member_list.c member_table.c small_set.c staging_facts.c zset.c
        zset_check.c zset_checkpoint.c zset_facts.c zset_memory.c zset_range.c)

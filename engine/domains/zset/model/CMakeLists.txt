# Sorted sets: data in the segment, facts, checkpoint records and the validator.
hotshelf_folder(
    SOURCES small_set.c union_facts.c zset.c zset_check.c zset_checkpoint.c zset_facts.c
        zset_memory.c)

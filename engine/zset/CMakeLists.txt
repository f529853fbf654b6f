target_sources(hotshelf_engine PRIVATE
    check.c checkpoint.c commands.c cuts.c expiry.c facts.c glob.c keys.c members.c ranges.c scan.c
    small.c span.c union.c zset.c)

# `hotshelf cluster`: shows the shards of a cluster, moves slots among them, and promotes a region.
hotshelf_folder(
    SOURCES cluster_main.c cluster_status.c promotion_plan.c region_promotion.c region_survey.c
        slot_mover.c slot_plan.c)

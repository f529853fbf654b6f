# `hotshelf cluster`: shows the shards of a cluster, and moves slots among them.
hotshelf_folder(SOURCES cluster_main.c cluster_status.c slot_mover.c slot_plan.c)

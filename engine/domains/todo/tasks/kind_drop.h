/*
 * Removes what refers to dropped kinds, and then those kinds. Nothing leads from a kind to its
 * todos, so this passes over all users' todos and runs, and goes round until no such kind is left.
 */
#pragma once

#include "engine/tasks/daily_pass.h"

enum drop_stage { DROP_TODOS, DROP_RUNS, DROP_KINDS };

/* A wrong value here only costs another round. */
struct drop_pass {
    enum drop_stage stage;
    struct daily_pass scan;
};

extern const struct task kind_drop_task;

/* Forgets a dropped kind, unless something still refers to it. */
hotshelf_status kind_drop_finish(struct call *call, shm_ref kind);

/*
 * Runs of reconciling. They are numbered across all users and kinds, so that a todo can tell, by
 * one number of its own, whether a direct call changed it after any given run was granted.
 */
#pragma once

#include "engine/todo/kind.h"

/* What is kept of one user's runs for one kind. */
struct runs {
    int64_t last_granted, granted_ms; /* 0 and UNSET if there has been none */
    int64_t last_applied;
};

struct runs runs_find(struct call *call, struct bytes user, shm_ref kind);

/* A ticket is a run's number with check bits, so that one given for anything else is not taken. */
int64_t run_ticket(int64_t run, struct bytes user, struct bytes kind);

/* Zero if it is no ticket for that user and kind. */
int64_t run_of_ticket(int64_t ticket, struct bytes user, struct bytes kind);

struct run_fact {
    struct bytes user, kind;
    int64_t run;
};

extern const struct fact_type run_granted, run_applied;

void runs_check(struct audit *audit, const struct root *root);

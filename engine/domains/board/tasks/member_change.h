/* Deciding a member's facts, for both commands and tasks. */
#pragma once

#include "engine/core/call.h"
#include "engine/domains/board/model/member_facts.h"

/* Starts a fact that changes nothing yet. */
void member_draft(struct member_scored *fact, const struct seat *seat);

/* Sets the fact's scores and tie number. If the score does not fit, it saturates and this is false.
 */
bool member_score(struct member_scored *fact, struct view *view, const struct tally *tally);

/* The caller has made room with writer_step(). */
void member_remove(struct call *call, const struct seat *seat);

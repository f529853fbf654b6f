/* Deciding a member's facts, for both commands and tasks. */
#pragma once

#include "engine/core/call.h"
#include "engine/domains/board/model/member_facts.h"

/* Starts a fact that changes nothing yet. */
void member_draft(struct member_scored *fact, const struct member_ref *member);

/* Sets the fact's scores and tie number. False if the score does not fit, and so saturates. */
bool member_score(struct member_scored *fact, struct view *view,
                  const struct metric_values *values);

/* The caller has made room with writer_step(). What the member carries stays. */
void member_remove(struct call *call, const struct member_ref *member);

/* The need of that step. If it first stores what the member carries, it may free less than that. */
enum heap_need member_removal_need(const struct member_ref *member, enum heap_need usual);

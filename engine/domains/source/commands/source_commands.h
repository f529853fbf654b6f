/* The commands of sources, and what a connector has to know of them. */
#pragma once

#include "engine/command/command_table.h"

#define SOURCE_WORDS_MAX 250000 /* in one SOURCE.APPLY or SOURCE.REPLAY */

#define LETTERS_MAX 10000 /* of one source */
#define LETTER_BYTES_MAX (64 * MIB)
#define LETTER_VALUE_MAX (2 * MIB)
#define LETTER_KEY_MAX (4 * KIB)
#define LETTER_REASON_MAX KIB

/* A refusal of SOURCE.APPLY that is due to one message goes on with this, and that offset. */
#define SOURCE_BLAME "offset "

extern const struct command source_apply, source_reject, source_replay, source_discard,
    source_letters, source_get_offset, source_ranges, source_seek, source_info, source_list,
    source_drop;

/* Whether a message may be made of this command. */
bool source_may_nest(const struct command *command);

/* RESP2 and RESP3, on the server's side. */
#pragma once

#include "net/protocol/frame.h"

extern const struct reply_format resp2_format, resp3_format;

/* How far a partial request has been checked, so that a large one is not read again and again. */
struct resp_progress {
    size_t offset;
    size_t values_left;
};

/* `progress` starts as zeros for each request. */
enum decoded resp_decode_request(struct bytes input, struct resp_progress *progress,
                                 struct arena *arena, struct frame *frame, struct refusal *refusal);

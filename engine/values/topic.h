/* The topics that events are published to. */
#pragma once

enum topic { TOPIC_TODO, TOPIC_COUPON, TOPIC_BOARD, TOPICS };

extern const char *const topic_words[]; /* ends with null */

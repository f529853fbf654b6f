/* The topics that events are published to. */
#pragma once

/* The last is for mirrors, and has events only while there is one. */
enum topic { TOPIC_TODO, TOPIC_COUPON, TOPIC_BOARD, TOPIC_CHANGE, TOPICS };

/* These end with null. The second lacks the last topic. */
extern const char *const topic_words[], *const domain_topic_words[];

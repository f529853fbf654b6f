#include "engine/values/topic.h"

#include <stddef.h>

const char *const topic_words[] = {"todo", "coupon", "board", "change", NULL};
const char *const domain_topic_words[] = {"todo", "coupon", "board", NULL};

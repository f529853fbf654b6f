#include "engine/values/topic.h"

#include <stddef.h>

const char *const topic_words[] = {"todo", "coupon", "board", NULL};

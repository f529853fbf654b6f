#pragma once

#include <criterion/criterion.h>

/* Criterion reports every assertion to its runner, which is too slow for a model test's loop. */
#define REQUIRE(condition)                                                                         \
    do {                                                                                           \
        if (!(condition))                                                                          \
            cr_assert_fail("%s", #condition);                                                      \
    } while (0)

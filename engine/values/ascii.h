/*
 * The C library's character classes and number conversions, as they are in the "C" locale. A
 * program that uses the library may have set another, in which 1.5 is written 1,5.
 */
#pragma once

#include <locale.h>
#include <stdbool.h>
#include <stdlib.h>

/* glibc keeps this one ready, so it is neither allocated nor freed. */
static inline locale_t ascii_locale(void)
{
    return newlocale(LC_ALL_MASK, "C", (locale_t)0);
}

static inline bool ascii_is_digit(char c)
{
    return c >= '0' && c <= '9';
}

static inline bool ascii_is_alnum(char c)
{
    return ascii_is_digit(c) || ((c | 0x20) >= 'a' && (c | 0x20) <= 'z');
}

static inline bool ascii_is_space(char c)
{
    return c == ' ' || c == '\t' || c == '\n' || c == '\f' || c == '\r';
}

static inline double ascii_strtod(const char *text, char **end)
{
    return strtod_l(text, end, ascii_locale());
}

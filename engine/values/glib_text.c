#include "engine/values/glib_text.h"

#ifdef HOTSHELF_READER

/* A read that is refused in the caller's own process then quotes all but ASCII as escapes. */
size_t text_printable_size(struct bytes text)
{
    return text.data[0] >= ' ' && text.data[0] <= '~';
}

/*
 * No read takes a time. A client binds a write only to see which options it has, and leaves the
 * times in it for the server to judge.
 */
bool text_parse_date(const char *text, int64_t *time_ms)
{
    (void)text;
    *time_ms = 0;
    return true;
}

#else

#include <glib.h>

size_t text_printable_size(struct bytes text)
{
    gunichar character = g_utf8_get_char_validated(text.data, (gssize)text.size);
    return g_unichar_validate(character) && g_unichar_isprint(character)
               ? (size_t)g_unichar_to_utf8(character, NULL)
               : 0;
}

bool text_parse_date(const char *text, int64_t *time_ms)
{
    /* With no default zone, a time without an offset is refused. */
    GDateTime *time = g_date_time_new_from_iso8601(text, NULL);
    if (!time)
        return false;
    *time_ms = g_date_time_to_unix(time) * 1000 + g_date_time_get_microsecond(time) / 1000;
    g_date_time_unref(time);
    return true;
}

#endif

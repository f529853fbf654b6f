#include "net/toolkit/words.h"

#include <glib.h>
#include <stdio.h>
#include <time.h>

int words_call(hotshelf *handle, const char *const *words, const hotshelf_value **reply)
{
    size_t count = g_strv_length((char **)words) - 1;
    hotshelf_value *args = g_new(hotshelf_value, count + 1);
    for (size_t i = 0; i < count; i++)
        args[i] = typed_word(words[i + 1]);
    int result = hotshelf_call(handle, words[0], args, count, reply);
    g_free(args);
    return result;
}

bool words_key_is_time(struct bytes key)
{
    static const char *const keys[] = {"start",   "due",     "created", "ended",
                                       "claimed", "expires", "end",     "time"};
    for (size_t i = 0; i < COUNT_OF(keys); i++)
        if (bytes_equal(key, bytes_of(keys[i])))
            return true;
    return false;
}

struct number_text words_time(int64_t time_ms)
{
    struct tm parts = {0};
    gmtime_r(&(time_t){time_ms / SECOND_MS}, &parts);
    struct number_text time;
    size_t size = strftime(time.text, sizeof time.text, "%Y-%m-%dT%H:%M:%S", &parts);
    int ms = (int)(time_ms % SECOND_MS);
    size += (size_t)snprintf(time.text + size, sizeof time.text - size, ms ? ".%03dZ" : "Z", ms);
    time.size = (uint8_t)size;
    return time;
}

#include "net/toolkit/words.h"

#include <glib.h>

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

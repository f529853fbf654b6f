#include "perf/workloads/request_template.h"

#include "net/protocol/resp.h"

#include <glib.h>
#include <inttypes.h>
#include <stdlib.h>

#define FULL_MEMBERS 1200000
#define SCALED_MIN 8

struct expansion {
    struct target *target;
    uint32_t serial;
    uint32_t repeat, repeats; /* of the words in brackets */
    GString *word;
    struct buffer words;
    size_t word_count;
};

uint32_t template_scaled(const struct settings *settings, uint32_t count)
{
    uint64_t scaled = (uint64_t)count * MIN(settings->members, FULL_MEMBERS) / FULL_MEMBERS;
    return (uint32_t)MAX(scaled, MIN(count, SCALED_MIN));
}

static uint32_t read_count(const struct target *target, const char *word)
{
    uint32_t count = (uint32_t)strtoul(word + (*word == '^'), NULL, 10);
    return *word == '^' ? template_scaled(target->settings, count) : count;
}

static void substitute(const struct expansion *expansion, const char *pattern, GString *word)
{
    for (; *pattern && *pattern != '~'; pattern++) {
        if (*pattern == '@')
            g_string_append_printf(word, "%u", expansion->serial);
        else if (*pattern == '#')
            g_string_append_printf(word, "%u", expansion->repeat);
        else if (*pattern == '%')
            g_string_append_printf(word, "%u",
                                   expansion->serial * expansion->repeats + expansion->repeat);
        else
            g_string_append_c(word, *pattern);
    }
    size_t size = *pattern ? strtoul(pattern + 1, NULL, 10) : 0;
    if (size > word->len) {
        g_autofree char *padding = g_strnfill(size - word->len, 'x');
        g_string_prepend(word, padding);
    }
}

static void add_word(struct expansion *expansion, const char *pattern)
{
    GString *word = g_string_truncate(expansion->word, 0);
    substitute(expansion, pattern + (*pattern == '$'), word);
    if (*pattern == '^')
        g_string_printf(word, "%u", read_count(expansion->target, pattern));
    if (*pattern == '$') {
        const hotshelf_value *run =
            target_call(expansion->target, "TODO.SYNC.BEGIN %s k FORCE", word->str);
        g_string_printf(word, "%" PRId64, value_whole(value_field(run, 1)));
    }
    resp2_format.text(&expansion->words, (struct bytes){word->str, word->len});
    expansion->word_count++;
}

/* `words` begin at the bracket. Returns where the closing one is. */
static char **add_repeats(struct expansion *expansion, char **words)
{
    char **end = words;
    while (*end && strcmp(*end, "]") != 0)
        end++;
    VERIFY(*end && words[1]);
    expansion->repeats = read_count(expansion->target, words[1]);
    for (expansion->repeat = 1; expansion->repeat <= expansion->repeats; expansion->repeat++)
        for (char **word = words + 2; word < end; word++)
            add_word(expansion, *word);
    return end;
}

static void add_command(struct expansion *expansion, char **words, struct buffer *out)
{
    expansion->words.size = expansion->word_count = 0;
    for (; *words; words++) {
        if (strcmp(*words, "[") == 0)
            words = add_repeats(expansion, words);
        else
            add_word(expansion, *words);
    }
    resp2_format.list(out, expansion->word_count);
    buffer_append(out, expansion->words.data, expansion->words.size);
    VERIFY(!out->failed && !expansion->words.failed);
}

void template_expand(struct target *target, const char *template, uint32_t serial,
                     struct buffer *out)
{
    g_autoptr(GString) word = g_string_new(NULL);
    struct expansion expansion = {target, .word = word};
    g_auto(GStrv) commands = g_strsplit(template, " ; ", 0);
    for (char **command = commands; *command; command++) {
        g_auto(GStrv) words = g_strsplit(*command, " ", 0);
        bool repeats = words[0] && words[1] && strcmp(words[1], "x") == 0;
        uint32_t count = repeats ? read_count(target, words[0]) : 1;
        for (uint32_t i = 0; i < count; i++) {
            expansion.serial = serial * count + i;
            add_command(&expansion, words + (repeats ? 2 : 0), out);
        }
    }
    buffer_free(&expansion.words);
}

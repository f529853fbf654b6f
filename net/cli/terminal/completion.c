#include "net/cli/terminal/completion.h"

#include "net/toolkit/decoded.h"
#include "net/toolkit/words.h"

#define NAMES_SHOWN "100"

struct completion_search {
    const struct command_table *table;
    hotshelf *handle;
    const char *partial;
    GPtrArray *found;
};

static void offer(struct completion_search *search, const char *word)
{
    if (g_ascii_strncasecmp(word, search->partial, strlen(search->partial)) == 0)
        g_ptr_array_add(search->found, g_strdup(word));
}

static void offer_commands(struct completion_search *search, bool with_groups)
{
    const struct command_table *table = search->table;
    for (size_t i = 0; i < table->group_count; i++) {
        if (with_groups)
            offer(search, table->groups[i]->name);
        for (size_t j = 0; j < table->groups[i]->count; j++)
            offer(search, table->groups[i]->commands[j]->name);
    }
}

static bool needs_no_quotes(const char *name)
{
    for (const char *at = name; *at; at = g_utf8_next_char(at))
        if (!g_unichar_isgraph(g_utf8_get_char(at)) || g_unichar_isspace(g_utf8_get_char(at)))
            return false;
    return !strpbrk(name, "\"'\\#");
}

/* `what` is the parameter's name, which is also the key of the name in each listed definition. */
static void offer_names(struct completion_search *search, const char *what)
{
    const char *list = strcmp(what, "board") == 0    ? "BOARD.LIST"
                       : strcmp(what, "coupon") == 0 ? "COUPON.LIST"
                                                     : NULL;
    if ((!list && strcmp(what, "kind") != 0) || search->handle->in_transaction)
        return;
    const char *from = *search->partial ? search->partial : "!";
    const hotshelf_value *reply;
    if (words_call(search->handle,
                   list ? WORDS_OF(list, "FROM", from, "LIMIT", NAMES_SHOWN)
                        : WORDS_OF("TODO.KINDS"),
                   &reply))
        return;
    for (size_t i = 0; i < reply->list.count; i++) {
        struct bytes name = decoded_text(&reply->list.items[i], what);
        g_autofree char *text = g_strndup(name.data, name.size);
        if (g_utf8_validate_len(name.data, name.size, NULL) && needs_no_quotes(text) &&
            g_str_has_prefix(text, search->partial))
            offer(search, text);
    }
}

static void offer_values(struct completion_search *search, const struct param *param)
{
    for (const char *const *choice = param->choices; choice && *choice; choice++)
        offer(search, *choice);
    if (param->type == PARAM_NAME && param->name)
        offer_names(search, param->name);
}

static bool is_among(char **words, const char *keyword)
{
    for (; *words; words++)
        if (is_word(bytes_of(*words), keyword))
            return true;
    return false;
}

static void offer_arguments(struct completion_search *search, const struct command *command,
                            char **args)
{
    const struct param *param = command->params;
    const struct param *end = param + command->param_count;
    for (; param < end && !param->keyword && param->type != PARAM_LIST; param++, args++) {
        if (!*args) {
            offer_values(search, param);
            return;
        }
    }
    size_t count = g_strv_length(args);
    for (const struct param *each = param; each < end && count > 0; each++) {
        if (each->keyword && each->type != PARAM_FLAG &&
            is_word(bytes_of(args[count - 1]), each->keyword)) {
            offer_values(search, each);
            return;
        }
    }
    for (; param < end; param++)
        if (param->keyword && (param->type == PARAM_CLAUSE || !is_among(args, param->keyword)))
            offer(search, param->keyword);
}

static int compare_words(const void *a, const void *b)
{
    return strcmp(*(char *const *)a, *(char *const *)b);
}

GPtrArray *completion_find(const struct command_table *table, hotshelf *handle, char **before,
                           const char *partial)
{
    struct completion_search search = {table, handle, partial,
                                       g_ptr_array_new_with_free_func(g_free)};
    const struct command *command =
        before[0] ? command_table_find_name(table, bytes_of(before[0])) : NULL;
    if (command) {
        offer_arguments(&search, command, before + 1);
    } else if (!before[0]) {
        offer_commands(&search, false);
        offer(&search, "help");
    } else if (is_word(bytes_of(before[0]), "help") && !before[1]) {
        offer_commands(&search, true);
    }
    g_ptr_array_sort(search.found, compare_words);
    return search.found;
}

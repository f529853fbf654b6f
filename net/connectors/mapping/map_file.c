#include "net/connectors/mapping/map_file.h"

#include "engine/domains/source/commands/source_commands.h"
#include "engine/values/units.h"
#include "net/toolkit/text_file.h"

#include <errno.h>

struct parser {
    struct map *map;
    struct map_rule *rule;
    const char *at; /* in the line */
    char *problem;
};

__attribute__((format(printf, 2, 3))) static bool refuse(struct parser *parser, const char *format,
                                                         ...)
{
    va_list arguments;
    va_start(arguments, format);
    if (!parser->problem)
        parser->problem = g_strdup_vprintf(format, arguments);
    va_end(arguments);
    return false;
}

/* Words */

static bool is_at_end(struct parser *parser)
{
    parser->at += strspn(parser->at, " \t");
    return !*parser->at;
}

/* Takes that keyword, in any letter case, if it comes next. */
static bool take_keyword(struct parser *parser, const char *keyword)
{
    is_at_end(parser);
    size_t size = *keyword == ':' ? 1 : strcspn(parser->at, " \t:");
    bool is_next = *parser->at && is_word((struct bytes){parser->at, size}, keyword);
    parser->at += is_next ? size : 0;
    return is_next;
}

static struct map_field *parse_field(struct parser *parser, const char *name, size_t size)
{
    g_autofree char *terminated = g_strndup(name, size);
    struct map_field *field = map_field_parse(terminated, &parser->problem);
    parser->map->reads_key_json |= field && field->origin == FIELD_KEY && field->steps;
    return field;
}

static struct map_field *take_braces(struct parser *parser)
{
    const char *name = parser->at + 1;
    size_t size = strcspn(name, "{}");
    if (name[size] != '}') {
        refuse(parser, "a { has no }; write \\{ for the sign itself");
        return NULL;
    }
    parser->at = name + size + 1;
    return parse_field(parser, name, size);
}

/* A colon ends a condition's word only before a space, so that a value may have one. */
static bool is_at_colon(const struct parser *parser)
{
    return *parser->at == ':' && strchr(" \t", parser->at[1]);
}

/* Takes text up to the end of the word, or up to a field. `*is_quoted` lasts across fields. */
static bool take_text(struct parser *parser, GString *text, bool *is_quoted, bool is_in_condition)
{
    for (; *parser->at && *parser->at != '{'; parser->at++) {
        char sign = *parser->at;
        if (!*is_quoted &&
            (sign == ' ' || sign == '\t' || (is_in_condition && is_at_colon(parser))))
            return true;
        if (!*is_quoted && g_str_has_prefix(parser->at, "\u00a0"))
            return refuse(parser, "it has a no-break space in place of a plain one");
        if (sign == '}')
            return refuse(parser, "a } has no {; write \\} for the sign itself");
        if (sign == '\\' && (!parser->at[1] || !strchr("\\\"{}", parser->at[1])))
            return refuse(parser, "a \\ may come only before \\, \", { or }");
        if (sign == '"')
            *is_quoted = !*is_quoted;
        else
            g_string_append_c(text, sign == '\\' ? *++parser->at : sign);
    }
    return *parser->at || !*is_quoted || refuse(parser, "a \" is not closed");
}

/* These would be taken as part of the word, and a condition would silently never hold. */
static bool check_start_of_word(struct parser *parser)
{
    gunichar first = g_utf8_get_char(parser->at);
    if (first == '\'' || (first >= 0x2018 && first <= 0x201f))
        return refuse(parser, "put text in straight double quotes");
    return first != '#' || refuse(parser, "a comment needs a line of its own");
}

/* Conditions */

static bool take_value(struct parser *parser, struct map_test *test)
{
    if (is_at_end(parser) || is_at_colon(parser))
        return refuse(parser, "a value must follow = or !=; write \"\" for empty text");
    bool has_quotes = *parser->at == '"';
    g_autoptr(GString) text = g_string_new("");
    if (!check_start_of_word(parser) || !take_text(parser, text, &(bool){0}, true))
        return false;
    if (*parser->at == '{')
        return refuse(parser, "a condition compares a field with fixed text");
    if (has_quotes || !is_word((struct bytes){text->str, text->len}, "null"))
        test->value = g_strdup(text->str);
    return true;
}

static bool take_test(struct parser *parser)
{
    if (take_keyword(parser, "tombstone"))
        return parser->rule->is_for_tombstones = true;
    g_array_set_size(parser->rule->tests, parser->rule->tests->len + 1);
    struct map_test *test =
        &g_array_index(parser->rule->tests, struct map_test, parser->rule->tests->len - 1);
    size_t size = *parser->at == '{' ? 0 : strcspn(parser->at, " \t");
    test->field = *parser->at == '{' ? take_braces(parser) : parse_field(parser, parser->at, size);
    parser->at += size;
    if (!test->field)
        return false;
    test->comparison = take_keyword(parser, "=")    ? MAP_EQUALS
                       : take_keyword(parser, "!=") ? MAP_DIFFERS
                                                    : MAP_EXISTS;
    if (test->comparison != MAP_EXISTS)
        return take_value(parser, test);
    return take_keyword(parser, "exists") ||
           refuse(parser, "a space and then =, != or exists must follow %s",
                  QUOTE(bytes_of(test->field->name)));
}

static bool take_condition(struct parser *parser)
{
    do {
        if (!take_test(parser))
            return false;
    } while (take_keyword(parser, "and"));
    return take_keyword(parser, ":") ||
           refuse(parser, "a condition goes on with `and`, or ends with a colon and a space");
}

/* Commands */

/* Adds the word to `values` too, as HOTSHELF_NULL if it has a field. */
static bool take_word(struct parser *parser, GArray *values)
{
    hotshelf_value value = {HOTSHELF_BYTES};
    bool is_quoted = false;
    for (bool goes_on = check_start_of_word(parser); goes_on;) {
        struct map_part part = {g_string_new("")};
        if (take_text(parser, part.text, &is_quoted, false) && *parser->at == '{') {
            part.field = take_braces(parser);
            value.type = HOTSHELF_NULL;
        }
        goes_on = part.field && (is_quoted || !strchr(" \t", *parser->at));
        part.ends_word = !goes_on;
        value.bytes = (hotshelf_bytes){part.text->str, part.text->len};
        g_array_append_val(parser->rule->parts, part);
    }
    g_array_append_val(values, value);
    return !parser->problem;
}

/* A list with no keyword before it could be taken for an option, or for its handler's own words. */
static bool check_list(struct parser *parser, const struct request *request, const GArray *values)
{
    const struct command *command = request->command;
    const struct param *last =
        command->param_count ? &command->params[command->param_count - 1] : 0;
    if (!last || last->type != PARAM_LIST || request->item_count == 0)
        return true;
    const hotshelf_value *words = (const hotshelf_value *)values->data;
    size_t first = values->len - request->item_count * last->width;
    for (size_t i = first; last->syntax && i < values->len; i++)
        if (words[i].type == HOTSHELF_NULL)
            return refuse(parser, "a field cannot stand in %s's %s, where it could be a keyword",
                          command->name, last->syntax);
    if (!last->keyword && words[first].type == HOTSHELF_NULL)
        parser->rule->ambiguous_word = (uint32_t)first;
    return true;
}

static bool check_command(struct parser *parser, GArray *values)
{
    hotshelf_value *words = (hotshelf_value *)values->data;
    if (words->type != HOTSHELF_BYTES)
        return refuse(parser, "a command's name cannot be a field");
    struct bytes name = {words->bytes.data, words->bytes.size};
    const struct command *command = command_table_find_name(&parser->map->table, name);
    struct refusal refusal;
    if (!command) {
        command_table_refuse_unknown(&parser->map->table, name, &refusal);
        return refuse(parser, "%s", refusal.text);
    }
    if (!source_may_nest(command))
        return refuse(parser, "%s is no write that a message can make", command->name);
    g_autoptr(GArray) bound = g_array_copy(values);
    struct request request;
    if (command_bind(command, (hotshelf_value *)bound->data + 1, values->len - 1, &request,
                     &refusal))
        return refuse(parser, "%s", refusal.text);
    if (command->keys.count_at && words[command->keys.count_at].type == HOTSHELF_NULL)
        return refuse(parser, "a count of keys cannot be a field");
    parser->rule->command = command;
    parser->rule->words = values->len;
    return check_list(parser, &request, values);
}

/* Lines */

static void clear_test(void *test)
{
    map_field_free(((struct map_test *)test)->field);
    g_free(((struct map_test *)test)->value);
}

static void clear_part(void *part)
{
    g_string_free(((struct map_part *)part)->text, TRUE);
    map_field_free(((struct map_part *)part)->field);
}

static void clear_rule(void *rule)
{
    g_array_unref(((struct map_rule *)rule)->tests);
    g_array_unref(((struct map_rule *)rule)->parts);
}

static GArray *new_array(size_t size, GDestroyNotify clear)
{
    GArray *array = g_array_new(FALSE, TRUE, (guint)size);
    g_array_set_clear_func(array, clear);
    return array;
}

static bool take_rule(struct parser *parser, size_t line)
{
    GArray *rules = parser->map->rules;
    struct map_rule rule = {line, .tests = new_array(sizeof(struct map_test), clear_test),
                            .parts = new_array(sizeof(struct map_part), clear_part)};
    g_array_append_val(rules, rule);
    parser->rule = &g_array_index(rules, struct map_rule, rules->len - 1);
    if (take_keyword(parser, "when") && !take_condition(parser))
        return false;
    g_autoptr(GArray) values = new_array(sizeof(hotshelf_value), NULL);
    while (!is_at_end(parser))
        if (!take_word(parser, values))
            return false;
    return values->len > 0 ? check_command(parser, values)
                           : refuse(parser, "a command must follow the condition");
}

static bool take_format(struct parser *parser)
{
    struct map *map = parser->map;
    if (map->format != MAP_UNSTATED)
        return refuse(parser, "the format is given twice");
    map->format = take_keyword(parser, "json")       ? MAP_JSON
                  : take_keyword(parser, "debezium") ? MAP_DEBEZIUM
                  : take_keyword(parser, "canal")    ? MAP_CANAL
                                                     : MAP_UNSTATED;
    return (map->format != MAP_UNSTATED && is_at_end(parser)) ||
           refuse(parser, "the format must be json, debezium or canal");
}

struct map *map_parse(struct bytes text, struct failure *failure)
{
    g_auto(GStrv) lines = text_file_lines(text, failure);
    if (!lines)
        return NULL;
    struct map *map = g_new0(struct map, 1);
    map->rules = new_array(sizeof(struct map_rule), clear_rule);
    command_table_init(&map->table);
    struct parser parser = {map};
    size_t line = 0;
    while (!parser.problem && (parser.at = lines[line++])) {
        if (take_keyword(&parser, "format"))
            take_format(&parser);
        else if (*parser.at && *parser.at != '#')
            take_rule(&parser, line);
    }
    for (guint i = 0; !parser.problem && map_reads_changes(map) && i < map->rules->len; i++) {
        const struct map_rule *rule = &g_array_index(map->rules, struct map_rule, i);
        line = rule->line;
        if (rule->is_for_tombstones) /* one that is sent again could not be told from a new one */
            refuse(&parser, "among change records, act on the deletion and not on its tombstone");
    }
    if (!parser.problem && map->rules->len > 0)
        return map;
    if (parser.problem)
        fail(failure, -EINVAL, "line %zu: %s", line, parser.problem);
    else
        fail(failure, -EINVAL, "it has no command");
    g_free(parser.problem);
    map_free(map);
    return NULL;
}

struct map *map_load(const char *path, struct failure *failure)
{
    struct buffer text = {0};
    struct failure cause;
    struct map *map = text_file_read(path, MAP_BYTES_MAX, &text, &cause)
                          ? NULL
                          : map_parse(buffer_from(&text, 0), &cause);
    if (!map)
        fail(failure, -EINVAL, "%s: %s", path, cause.text);
    buffer_free(&text);
    return map;
}

void map_free(struct map *map)
{
    g_array_unref(map->rules);
    g_free(map);
}

#include "net/connectors/mapping/translator.h"

#include "engine/domains/source/commands/source_commands.h"
#include "engine/values/units.h"
#include "net/toolkit/json.h"
#include "net/toolkit/json_lint.h"

#include <errno.h>

#define JSON_DEPTH_MAX 128

void translator_open(struct translator *translator, const struct map *map)
{
    *translator = (struct translator){map, json_tokener_new_ex(JSON_DEPTH_MAX), g_string_new("")};
    json_tokener_set_flags(translator->tokener, JSON_TOKENER_STRICT);
}

void translator_close(struct translator *translator)
{
    json_tokener_free(translator->tokener);
    g_string_free(translator->scratch, TRUE);
    buffer_free(&translator->commands);
}

/* Rules. These functions return 0, or an error with the reason. */

static int refuse_field(struct translator *translator, const struct map_rule *rule,
                        const struct map_field *field, enum field_outcome outcome,
                        struct bytes text)
{
    return fail(&translator->reason, -EINVAL, "line %zu: {%s} is %s%s", rule->line, field->name,
                outcome == FIELD_IS_MISSING ? "missing"
                : outcome == FIELD_IS_NULL  ? "null"
                                            : "not ",
                outcome == FIELD_IS_BAD ? text.data : "");
}

static bool passes(const struct map_test *test, enum field_outcome outcome, struct bytes text)
{
    if (test->comparison == MAP_EXISTS)
        return outcome != FIELD_IS_MISSING;
    bool is_equal = !test->value;
    if (outcome == FIELD_IS_TEXT || outcome == FIELD_IS_BOOLEAN)
        is_equal = test->value && bytes_equal(text, bytes_of(test->value));
    if (outcome == FIELD_IS_BOOLEAN && test->value)
        is_equal |= is_word(bytes_of(test->value), *text.data == '1' ? "true" : "false");
    return is_equal == (test->comparison == MAP_EQUALS);
}

static int check_tests(struct translator *translator, const struct map_rule *rule,
                       const struct field_context *context, bool *holds)
{
    for (guint i = 0; i < rule->tests->len && *holds; i++) {
        const struct map_test *test = &g_array_index(rule->tests, struct map_test, i);
        struct bytes text = {0};
        enum field_outcome outcome = map_field_read(test->field, context, &text);
        if (outcome == FIELD_IS_BAD)
            return refuse_field(translator, rule, test->field, outcome, text);
        *holds = passes(test, outcome, text);
    }
    return 0;
}

static bool is_option(const struct command *command, struct bytes word)
{
    for (size_t i = 0; i < command->param_count; i++)
        if (command->params[i].keyword && is_word(word, command->params[i].keyword))
            return true;
    return false;
}

/* Puts the size before the word that began at `start`, the `position`th of its command. */
static int end_word(struct translator *translator, const struct map_rule *rule, size_t start,
                    uint32_t position)
{
    struct buffer *out = &translator->commands;
    if (out->failed || out->size > COMMANDS_BYTES_MAX || translator->values > SOURCE_WORDS_MAX)
        return fail(&translator->reason, -E2BIG,
                    "a message may become %d words of commands, in %zu MiB", SOURCE_WORDS_MAX,
                    COMMANDS_BYTES_MAX / MIB);
    struct bytes word = buffer_from(out, start + sizeof(uint32_t));
    memcpy(out->data + start, &(uint32_t){(uint32_t)word.size}, sizeof(uint32_t));
    if (position > 0 && position == rule->ambiguous_word && is_option(rule->command, word))
        return fail(&translator->reason, -EINVAL, "line %zu: %s would be an option of %s",
                    rule->line, QUOTE(word), rule->command->name);
    return 0;
}

static int add_command(struct translator *translator, const struct map_rule *rule,
                       const struct field_context *context)
{
    struct buffer *out = &translator->commands;
    buffer_append(out, &rule->words, sizeof rule->words);
    translator->count++;
    translator->values += 2 + rule->words;
    const struct map_part *part = (const struct map_part *)rule->parts->data;
    int error = 0;
    for (uint32_t position = 0; position < rule->words && !error; position++) {
        size_t start = out->size;
        buffer_append(out, &position, sizeof(uint32_t)); /* room for the size */
        do {
            buffer_append(out, part->text->str, part->text->len);
            struct bytes text = {0};
            enum field_outcome outcome =
                part->field ? map_field_read(part->field, context, &text) : FIELD_IS_TEXT;
            if (outcome != FIELD_IS_TEXT && outcome != FIELD_IS_BOOLEAN)
                return refuse_field(translator, rule, part->field, outcome, text);
            if (out->size <= COMMANDS_BYTES_MAX)
                buffer_append(out, text.data, text.size);
        } while (!part++->ends_word);
        error = end_word(translator, rule, start, position);
    }
    return error;
}

static int run_rules(struct translator *translator, const struct field_context *context)
{
    const GArray *rules = translator->map->rules;
    int error = 0;
    for (guint i = 0; i < rules->len && !error; i++) {
        const struct map_rule *rule = &g_array_index(rules, struct map_rule, i);
        bool holds = rule->is_for_tombstones == !context->value;
        error = check_tests(translator, rule, context, &holds);
        if (!error && holds)
            error = add_command(translator, rule, context);
    }
    return error;
}

/* Messages */

static int parse(struct translator *translator, const char *what, struct bytes text,
                 json_object **value)
{
    json_tokener *tokener = translator->tokener;
    if (text.size > INT32_MAX - 1)
        return fail(&translator->reason, -E2BIG, "the %s is too long", what);
    json_tokener_reset(tokener);
    *value = json_tokener_parse_ex(tokener, text.data, (int)text.size);
    size_t end = json_tokener_get_parse_end(tokener);
    if (json_tokener_get_error(tokener) == json_tokener_continue) /* as a bare number might */
        *value = json_tokener_parse_ex(tokener, "", 1);
    enum json_tokener_error error = json_tokener_get_error(tokener);
    if (error || end < text.size)
        return fail(&translator->reason, -EINVAL, "the %s is not JSON: %s at byte %zu", what,
                    error ? json_tokener_error_desc(error) : "unexpected character", end);
    g_autofree char *problem = json_lint(text, *value);
    return problem ? fail(&translator->reason, -EINVAL, "in the %s, %s", what, problem) : 0;
}

static bool is_new(struct translator *translator, struct resends *resends,
                   const struct field_context *context, const struct change *change)
{
    bool is_resent = resends && resends_check(resends, context->message->offset, change);
    translator->resent_changes += is_resent;
    return !is_resent;
}

/* It notes every row even after an error, or a resend would make a second dead letter. */
static int run_canal(struct translator *translator, const struct field_context *context,
                     struct resends *resends)
{
    int error = 0;
    struct canal_rows rows;
    if (!canal_open(&rows, context->value))
        return fail(&translator->reason, -EINVAL, "its pkNames are more than a table can have");
    for (struct change change; canal_next(&rows, &change);)
        if (is_new(translator, resends, context, &change) && !error)
            error = run_rules(translator, context);
    canal_close(&rows);
    return error;
}

static int run_parsed(struct translator *translator, struct field_context context,
                      struct resends *resends)
{
    enum map_format format = translator->map->format;
    if (format == MAP_DEBEZIUM) {
        context.value = debezium_unwrap(context.value);
        context.key = debezium_unwrap(context.key);
    }
    if (format == MAP_JSON || !context.value)
        return run_rules(translator, &context);
    enum map_format found = change_record_format(context.value);
    if (format == MAP_UNSTATED && found != MAP_JSON)
        return fail(&translator->reason, -ENOTSUP,
                    "this is a change record, which may be sent twice; add the line `format %s` to "
                    "the map, or `format json` to read it as it is",
                    found == MAP_CANAL ? "canal" : "debezium");
    if (format == MAP_UNSTATED)
        return run_rules(translator, &context);
    if (format == MAP_DEBEZIUM && debezium_is_ddl(context.value))
        return 0;
    if (format != found)
        return fail(&translator->reason, -EINVAL, "the message is no change record of %s",
                    format == MAP_CANAL ? "Canal" : "Debezium");
    if (format == MAP_CANAL)
        return run_canal(translator, &context, resends);
    struct change change = debezium_change(context.value, context.message->key);
    return is_new(translator, resends, &context, &change) ? run_rules(translator, &context) : 0;
}

enum translation translator_run(struct translator *translator, const struct message *message,
                                struct resends *resends)
{
    buffer_rewind(&translator->commands, 0);
    translator->count = translator->values = translator->resent_changes = 0;
    struct field_context context = {message, .scratch = translator->scratch};
    int error =
        message->value.data ? parse(translator, "message", message->value, &context.value) : 0;
    if (!error && translator->map->reads_key_json && message->key.data)
        error = parse(translator, "key", message->key, &context.key);
    if (!error)
        error = run_parsed(translator, context, resends);
    json_object_put(context.value);
    json_object_put(context.key);
    return !error ? TRANSLATED : error == -ENOTSUP ? FORMAT_UNSTATED : UNTRANSLATABLE;
}

static uint32_t take_size(const char **at)
{
    uint32_t size;
    memcpy(&size, *at, sizeof size);
    *at += sizeof size;
    return size;
}

struct bytes commands_take(struct bytes *commands)
{
    const char *at = commands->data;
    for (uint32_t words = take_size(&at); words > 0; words--) {
        uint32_t size = take_size(&at);
        at += size;
    }
    struct bytes first = {commands->data, (size_t)(at - commands->data)};
    *commands = (struct bytes){at, commands->size - first.size};
    return first;
}

hotshelf_value *commands_to_values(struct bytes commands, int64_t offset, hotshelf_value *values)
{
    for (const char *at = commands.data; at < commands.data + commands.size;) {
        if (offset != UNSET)
            *values++ = hotshelf_arg_integer(offset);
        uint32_t words = take_size(&at);
        *values++ = hotshelf_arg_integer(words);
        for (; words > 0; words--) {
            uint32_t size = take_size(&at);
            *values++ = hotshelf_arg((hotshelf_bytes){at, size});
            at += size;
        }
    }
    return values;
}

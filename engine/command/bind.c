/* From a request's values, as either codec decodes them, to a typed request. */
#include "engine/command/fixed_binder.h"
#include "shm/containers/text.h"

#include <inttypes.h>
#include <math.h>
#include <stdio.h>

struct binding {
    const struct command *command;
    struct refusal *refusal;
};

static const char *label_of(const struct param *param)
{
    return param->keyword ? param->keyword : param->name;
}

static struct bytes text_of(const hotshelf_value *value)
{
    return (struct bytes){value->bytes.data, value->bytes.size};
}

static struct quoted describe(const hotshelf_value *value)
{
    if (value->type == HOTSHELF_BYTES)
        return status_quote(text_of(value));
    struct quoted quoted = {"a decimal value"};
    if (value->type == HOTSHELF_NULL)
        snprintf(quoted.text, sizeof quoted.text, "that may come from a field");
    else if (value->type == HOTSHELF_INTEGER)
        snprintf(quoted.text, sizeof quoted.text, "the number %" PRId64, value->integer);
    else if (value->type == HOTSHELF_REAL)
        snprintf(quoted.text, sizeof quoted.text, "the floating-point number %g", value->real);
    return quoted;
}

static hotshelf_status refuse_value(const struct binding *binding, const struct param *param,
                                    const hotshelf_value *value, const char *wanted)
{
    if (binding->command->flags & COMMAND_REDIS && param->type == PARAM_REAL)
        return refusal_set(binding->refusal, HOTSHELF_ERR, "value is not a valid float");
    if (binding->command->flags & COMMAND_REDIS && param->type == PARAM_INTEGER)
        return refusal_set(binding->refusal, HOTSHELF_ERR,
                           "value is not an integer or out of range");
    return refusal_set(binding->refusal, HOTSHELF_INVALID, "%s must be %s, not %s", label_of(param),
                       wanted, describe(value).text);
}

/* The request does not have the command's form. `problem` ends in a space, or is empty. */
static hotshelf_status refuse_form(const struct binding *binding, const char *problem,
                                   const char *subject)
{
    if (binding->command->flags & COMMAND_REDIS)
        return refusal_set(binding->refusal, HOTSHELF_ERR, "syntax error");
    struct buffer usage = {0};
    command_usage(binding->command, &usage);
    refusal_set(binding->refusal, HOTSHELF_INVALID, "%s%s; usage: %.*s", problem, subject,
                (int)usage.size, buffer_from(&usage, 0).data);
    buffer_free(&usage);
    return HOTSHELF_INVALID;
}

static bool all_identifiers(struct bytes list)
{
    for (struct bytes item; next_in_commas(&list, &item);)
        if (!is_identifier(item) || item.size > SHM_NAME_MAX)
            return false;
    return true;
}

static hotshelf_status bind_text(const struct binding *binding, const struct param *param,
                                 const hotshelf_value *value, struct bytes *text)
{
    if (value->type != HOTSHELF_BYTES)
        return refuse_value(binding, param, value, "text");
    *text = text_of(value);
    size_t most = param->type == PARAM_TEXT          ? (size_t)param->max
                  : param->type == PARAM_IDENTIFIERS ? TEXT_MAX
                                                     : SHM_NAME_MAX;
    if (text->size > most)
        return refusal_set(binding->refusal, HOTSHELF_TOO_LARGE,
                           "%s has %zu bytes, and the limit is %zu", label_of(param), text->size,
                           most);
    if (param->type == PARAM_NAME && text->size == 0)
        return refuse_value(binding, param, value, "1 to 512 bytes");
    if (param->type == PARAM_IDENTIFIER && !is_identifier(*text))
        return refuse_value(binding, param, value, "letters, digits and _, with no digit first");
    if (param->type == PARAM_IDENTIFIERS && !all_identifiers(*text))
        return refuse_value(binding, param, value,
                            "names of letters, digits and _, with commas between");
    return HOTSHELF_OK;
}

static hotshelf_status bind_choice(const struct binding *binding, const struct param *param,
                                   const hotshelf_value *value, int64_t *number)
{
    for (*number = 0; param->choices[*number]; ++*number)
        if (value_is_word(value, param->choices[*number]))
            return HOTSHELF_OK;
    char wanted[128] = "one of";
    for (size_t i = 0, size = strlen(wanted); param->choices[i]; i++, size = strlen(wanted))
        snprintf(wanted + size, sizeof wanted - size, "%s %s", i ? "," : "", param->choices[i]);
    return refuse_value(binding, param, value, wanted);
}

static bool read_number(const hotshelf_value *value, bool (*parse)(struct bytes, int64_t *),
                        int64_t min, int64_t max, int64_t *number)
{
    if (value->type == HOTSHELF_INTEGER)
        *number = value->integer;
    else if (value->type != HOTSHELF_BYTES || !parse(text_of(value), number))
        return false;
    return *number >= min && *number <= max;
}

static bool parse_plain_integer(struct bytes text, int64_t *number)
{
    /* Redis takes no plus, no leading zero and no minus zero. */
    size_t first = text.size > 1 && text.data[0] == '-';
    return parse_integer(text, number) && text.data[0] != '+' &&
           (text.data[first] != '0' || text.size == 1);
}

bool value_integer(const hotshelf_value *value, int64_t *number)
{
    return read_number(value, parse_plain_integer, INT64_MIN, INT64_MAX, number);
}

bool value_is_word(const hotshelf_value *value, const char *word)
{
    return value->type == HOTSHELF_BYTES && is_word(text_of(value), word);
}

static hotshelf_status bind_integer(const struct binding *binding, const struct param *param,
                                    const hotshelf_value *value, int64_t *number)
{
    bool plain = binding->command->flags & COMMAND_REDIS;
    *number = 0;
    if ((param->or_word && value_is_word(value, param->or_word)) ||
        read_number(value, plain ? parse_plain_integer : parse_integer, param->min, param->max,
                    number))
        return HOTSHELF_OK;
    char wanted[160];
    snprintf(wanted, sizeof wanted, "%s%sa whole number %sfrom %" PRId64 " to %" PRId64,
             param->or_word ? param->or_word : "", param->or_word ? " or " : "",
             param->is_money ? "of minor units, such as 550 for 5.50, " : "", param->min,
             param->max);
    return refuse_value(binding, param, value, wanted);
}

static hotshelf_status bind_decimal(const struct binding *binding, const struct param *param,
                                    const hotshelf_value *value, hotshelf_decimal *number)
{
    hotshelf_status status = HOTSHELF_OK;
    if (value->type == HOTSHELF_DECIMAL)
        *number = value->decimal;
    else if (value->type == HOTSHELF_INTEGER)
        *number = (hotshelf_decimal){value->integer, 0};
    else
        status = value->type == HOTSHELF_BYTES ? parse_decimal(text_of(value), number)
                                               : HOTSHELF_INVALID;
    if (status == HOTSHELF_OVERFLOW)
        return refusal_set(binding->refusal, status, "%s %s does not fit in 64 bits",
                           label_of(param), describe(value).text);
    return status ? refuse_value(binding, param, value, "a decimal number with up to 6 decimals")
                  : HOTSHELF_OK;
}

bool value_real(const hotshelf_value *value, double *number)
{
    if (value->type == HOTSHELF_BYTES)
        return parse_real(text_of(value), number);
    *number = value->type == HOTSHELF_INTEGER ? (double)value->integer
              : value->type == HOTSHELF_REAL  ? value->real
                                              : NAN;
    return !isnan(*number);
}

static hotshelf_status bind_value(const struct binding *binding, const struct param *param,
                                  const hotshelf_value *value, union arg *arg)
{
    if (value->type == HOTSHELF_NULL) {
        *arg = (union arg){.text = {0}};
        return HOTSHELF_OK;
    }
    switch (param->type) {
    case PARAM_CHOICE:
        return bind_choice(binding, param, value, &arg->number);
    case PARAM_INTEGER:
        return bind_integer(binding, param, value, &arg->number);
    case PARAM_DECIMAL:
        return bind_decimal(binding, param, value, &arg->decimal);
    case PARAM_REAL:
        return value_real(value, &arg->real) ? HOTSHELF_OK
                                             : refuse_value(binding, param, value, "a number");
    case PARAM_TIME:
        arg->number = UNSET;
        if (param->or_dash && value_is_word(value, "-"))
            return HOTSHELF_OK;
        if (read_number(value, parse_time, 0, TIME_MAX_MS, &arg->number))
            return HOTSHELF_OK;
        return refuse_value(binding, param, value,
                            "Unix milliseconds or RFC 3339 with an offset, from 1970 to 9999");
    case PARAM_DURATION:
        if (read_number(value, parse_duration, param->min, DURATION_MAX_MS, &arg->number))
            return HOTSHELF_OK;
        return refuse_value(binding, param, value,
                            param->min ? "a duration from 1ms to 36500d, such as 90s, 5m or 24h"
                                       : "a duration up to 36500d, such as 250ms, 90s, 5m or 24h");
    case PARAM_ANY:
        arg->any = value;
        return HOTSHELF_OK;
    default:
        return bind_text(binding, param, value, &arg->text);
    }
}

bool param_bind(const struct command *command, const struct param *param,
                const hotshelf_value *value, union arg *arg)
{
    struct refusal unused;
    return bind_value(&(struct binding){command, &unused}, param, value, arg) == HOTSHELF_OK;
}

/* Most arguments are good names, which need no call. */
ALWAYS_INLINE hotshelf_status bind_argument(const struct binding *binding,
                                            const struct param *param, const hotshelf_value *value,
                                            union arg *arg)
{
    if (param->type != PARAM_NAME || value->type != HOTSHELF_BYTES ||
        value->bytes.size - 1 >= SHM_NAME_MAX)
        return bind_value(binding, param, value, arg);
    arg->text = text_of(value);
    return HOTSHELF_OK;
}

/* Leaves a number in its converted form, for request_item(). */
static void store_converted(const struct param *column, union arg arg, hotshelf_value *value)
{
    if (column->type == PARAM_REAL)
        *value = (hotshelf_value){HOTSHELF_REAL, {.real = arg.real}};
    else if (column->type == PARAM_DECIMAL)
        *value = (hotshelf_value){HOTSHELF_DECIMAL, {.decimal = arg.decimal}};
    else if (column->type >= PARAM_CHOICE && column->type != PARAM_ANY)
        *value = hotshelf_arg_integer(arg.number);
}

union arg request_item(const struct request *request, size_t item, size_t column)
{
    const struct command *command = request->command;
    const struct param *last = &command->params[command->param_count - 1];
    const hotshelf_value *value = last->type == PARAM_LIST
                                      ? &request->items[item * last->width + column]
                                      : &request->items[item * 3 + 1 + column];
    switch (value->type) {
    case HOTSHELF_BYTES:
        return (union arg){.text = text_of(value)};
    case HOTSHELF_REAL:
        return (union arg){.real = value->real};
    case HOTSHELF_DECIMAL:
        return (union arg){.decimal = value->decimal};
    default:
        return (union arg){.number = value->integer};
    }
}

hotshelf_status request_bind_item(const struct request *request, const struct param *column,
                                  size_t item, union arg *arg, struct refusal *refusal)
{
    return bind_value(&(struct binding){request->command, refusal}, column, &request->items[item],
                      arg);
}

static hotshelf_status bind_columns(const struct binding *binding, const struct param *param,
                                    hotshelf_value *values)
{
    for (size_t column = 0; column < param->width; column++) {
        union arg arg;
        hotshelf_status status =
            bind_argument(binding, &param->columns[column], &values[column], &arg);
        if (status)
            return status;
        store_converted(&param->columns[column], arg, &values[column]);
    }
    return HOTSHELF_OK;
}

static hotshelf_status bind_list(const struct binding *binding, const struct param *list,
                                 hotshelf_value *values, size_t count, struct request *request)
{
    size_t items = count / list->width;
    if (count % list->width != 0 || items < (size_t)list->min)
        return refuse_form(binding, "the list is missing ",
                           list->columns[count % list->width].name);
    size_t most = list->max ? (size_t)list->max : LIST_ITEMS_MAX;
    if (items > most)
        return refusal_set(binding->refusal, HOTSHELF_TOO_LARGE,
                           "the list has %zu items, and the limit is %zu", items, most);
    for (size_t i = 0; i < count; i += list->width) {
        hotshelf_status status = bind_columns(binding, list, values + i);
        if (status)
            return status;
    }
    request->items = values;
    request->item_count = (uint32_t)items;
    return HOTSHELF_OK;
}

/* `values` begin with the count. Sets how many of them it has taken. */
static hotshelf_status bind_counted(const struct binding *binding, const struct param *param,
                                    hotshelf_value *values, size_t *taken)
{
    size_t following = *taken - 1;
    int64_t count;
    if (!read_number(values, parse_integer, 0, (int64_t)following, &count))
        return refuse_form(binding, "a count and then that many values must follow ",
                           param->keyword);
    if (count > LIST_ITEMS_MAX)
        return refusal_set(binding->refusal, HOTSHELF_TOO_LARGE,
                           "%s has %" PRId64 " items, and the limit is %d", param->keyword, count,
                           LIST_ITEMS_MAX);
    *values = hotshelf_arg_integer(count);
    *taken = 1 + (size_t)count;
    hotshelf_status status = HOTSHELF_OK;
    for (size_t i = 1; i < *taken && !status; i++)
        status = bind_columns(binding, param, values + i);
    return status;
}

/* The parameter that a value in an option's place begins: by its keyword, or else a bare list. */
static const struct param *find_option(const struct command *command, const hotshelf_value *value)
{
    int initial = value->type == HOTSHELF_BYTES && value->bytes.size > 0 ? *value->bytes.data : 0;
    for (size_t i = 0; i < command->param_count; i++) {
        const struct param *param = &command->params[i];
        if (param->keyword ? (*param->keyword | 0x20) == (initial | 0x20) &&
                                 value_is_word(value, param->keyword)
                           : param->type == PARAM_LIST)
            return param;
    }
    return NULL;
}

/* Clauses gather at the front of the options, over values that have been dealt with. */
static hotshelf_status bind_clause(const struct binding *binding, const struct param *param,
                                   hotshelf_value *options, size_t at, struct request *request)
{
    hotshelf_value *item = options + 3 * request->item_count++;
    memmove(item + 1, options + at, 2 * sizeof *item);
    *item = hotshelf_arg_integer(param - binding->command->params);
    request->items = options;
    return bind_columns(binding, param, item + 1);
}

static hotshelf_status mark_clause(const struct binding *binding, const struct param *flag,
                                   hotshelf_value *options, const struct request *request)
{
    if (request->item_count == 0 || request_clause_is_marked(request, request->item_count - 1))
        return refuse_form(binding, "this is out of place: ", flag->keyword);
    options[3 * (size_t)(request->item_count - 1)].integer |= CLAUSE_MARK;
    return HOTSHELF_OK;
}

/* How many values a keyword takes, unless it begins a list. */
static size_t values_after(const struct command *command, const struct param *param)
{
    if (param->type == PARAM_FLAG || param->type == PARAM_CLAUSE)
        return param->width;
    return param + 1 < command->params + command->param_count && param[1].follows ? 2 : 1;
}

static hotshelf_status bind_options(const struct binding *binding, hotshelf_value *values,
                                    size_t count, struct request *request)
{
    const struct command *command = binding->command;
    hotshelf_status status = HOTSHELF_OK;
    for (size_t at = 0; at < count && !status;) {
        const struct param *param = find_option(command, &values[at]);
        if (!param)
            return refuse_form(binding, "there is no option ", describe(&values[at]).text);
        size_t position = (size_t)(param - command->params);
        bool repeats = command->flags & COMMAND_REDIS
                           ? !param->once
                           : param->type == PARAM_CLAUSE || param->follows;
        if (request_has(request, position) && !repeats)
            return refuse_form(binding, "this is given twice: ", param->keyword);
        request->given |= 1U << position;
        at += param->keyword != NULL;
        if (param->type == PARAM_LIST)
            return bind_list(binding, param, values + at, count - at, request);
        size_t taken = values_after(command, param);
        if (count - at < taken)
            return refuse_form(binding,
                               taken == 1 ? "a value must follow " : "two values must follow ",
                               param->keyword);
        if (param->type == PARAM_COUNTED) {
            request->args[position].any = &values[at];
            taken = count - at;
            status = bind_counted(binding, param, &values[at], &taken);
        } else if (param->type == PARAM_FLAG && param->follows)
            status = mark_clause(binding, param, values, request);
        else if (param->type == PARAM_FLAG)
            request->args[position].number = 1;
        else if (param->type == PARAM_CLAUSE)
            status = bind_clause(binding, param, values, at, request);
        else
            for (size_t i = 0; i < taken && !status; i++)
                status = bind_argument(binding, param + i, &values[at + i],
                                       &request->args[position + i]);
        at += taken;
    }
    return status;
}

static hotshelf_status check_redis_arity(const struct binding *binding, size_t count)
{
    int64_t arity = command_arity(binding->command);
    if (arity < 0 ? (int64_t)count + 1 >= -arity : (int64_t)count + 1 == arity)
        return HOTSHELF_OK;
    refusal_set(binding->refusal, HOTSHELF_ERR, "wrong number of arguments for '%s' command",
                binding->command->name);
    for (char *letter = strchr(binding->refusal->text, '\''); *letter; letter++)
        *letter = (char)(*letter >= 'A' && *letter <= 'Z' ? *letter - 'A' + 'a' : *letter);
    return HOTSHELF_ERR;
}

static hotshelf_status bind_all(struct binding binding, hotshelf_value *values, size_t count,
                                struct request *request)
{
    const struct command *command = binding.command;
    request->given = request->item_count = 0;

    size_t at = 0;
    uint32_t required = 0;
    for (size_t i = 0; i < command->param_count; i++) {
        const struct param *param = &command->params[i];
        request->args[i] = (union arg){.text = {0}};
        request->args[i].number = param->fallback;
        if (param->keyword || param->follows || param->type == PARAM_LIST) {
            required |= (uint32_t)param_is_required(param) << i;
            continue;
        }
        if (at == count)
            return refuse_form(&binding, "the request is missing ", param->name);
        hotshelf_status status = bind_argument(&binding, param, &values[at++], &request->args[i]);
        if (status)
            return status;
    }
    hotshelf_status status =
        at < count ? bind_options(&binding, values + at, count - at, request) : HOTSHELF_OK;
    uint32_t missing = required & ~request->given;
    if (status || !missing)
        return status;
    return refuse_form(&binding, "the request is missing ",
                       label_of(&command->params[__builtin_ctz(missing)]));
}

/* A wrong arity always fails to bind, and Redis reports it before any other fault. */
__attribute__((noinline)) static hotshelf_status bind_by_table(hotshelf_value *values, size_t count,
                                                               struct request *request,
                                                               struct refusal *refusal)
{
    struct binding binding = {request->command, refusal};
    hotshelf_status status = bind_all(binding, values, count, request);
    return status && request->command->flags & COMMAND_REDIS && check_redis_arity(&binding, count)
               ? HOTSHELF_ERR
               : status;
}

hotshelf_status command_bind(const struct command *command, hotshelf_value *values, size_t count,
                             struct request *request, struct refusal *refusal)
{
    request->command = command;
    request->wait = NULL;
    request->tenant = NULL;
    request->lookups = NULL;
    request->given = request->item_count = 0;
    return command->bind && command->bind(values, count, request)
               ? HOTSHELF_OK
               : bind_by_table(values, count, request, refusal);
}

/*
 * bind.c interprets any table of parameters. For the few commands that come by the million,
 * FIXED_BINDER() has the compiler unroll a binder over one table, which takes a third of the
 * instructions. It knows only good requests whose options come in the table's order and in
 * capitals. It declines any other, and bind.c then starts over, so every message comes from there.
 *
 * The table may have no clause and no bare list, and a list's columns must be text or decimals.
 */
#pragma once

#include "engine/command/command.h"
#include "shm/segment/layout.h"

/* As bind.c binds one value, but with no message. */
bool param_bind(const struct command *command, const struct param *param,
                const hotshelf_value *value, union arg *arg);

ALWAYS_INLINE bool fixed_bind_value(const struct command *command, const struct param *param,
                                    const hotshelf_value *value, union arg *arg)
{
    bool is_name = param->type == PARAM_NAME || param->type == PARAM_IDENTIFIER;
    if (is_name && value->type == HOTSHELF_BYTES) {
        arg->text = (struct bytes){value->bytes.data, value->bytes.size};
        return arg->text.size - 1 < SHM_NAME_MAX &&
               (param->type == PARAM_NAME || is_identifier(arg->text));
    }
    if (param->type == PARAM_INTEGER && value->type == HOTSHELF_INTEGER) {
        arg->number = value->integer;
        return value->integer >= param->min && value->integer <= param->max;
    }
    return !is_name && param_bind(command, param, value, arg);
}

/* It leaves a decimal converted, which bind.c takes just as well. */
ALWAYS_INLINE bool fixed_bind_column(const struct command *command, const struct param *column,
                                     hotshelf_value *value)
{
    union arg arg;
    if (column->type == PARAM_DECIMAL && value->type == HOTSHELF_INTEGER)
        arg.decimal = (hotshelf_decimal){value->integer, 0};
    else if (!fixed_bind_value(command, column, value, &arg))
        return false;
    if (column->type == PARAM_DECIMAL) {
        value->type = HOTSHELF_DECIMAL;
        value->decimal = arg.decimal;
    }
    return true;
}

struct fixed_binding {
    struct request *request;
    hotshelf_value *next, *end;
    bool has_keyword; /* the last keyword of the table so far was given */
};

ALWAYS_INLINE bool fixed_bind_list(struct fixed_binding *binding, const struct param *list)
{
    size_t count = (size_t)(binding->end - binding->next);
    size_t items = count / list->width;
    if (count % list->width != 0 || items < (size_t)list->min ||
        items > (list->max ? (size_t)list->max : LIST_ITEMS_MAX))
        return false;
    binding->request->items = binding->next;
    binding->request->item_count = (uint32_t)items;
    while (binding->next < binding->end) {
#pragma GCC unroll 4
        for (size_t column = 0; column < list->width; column++)
            if (!fixed_bind_column(binding->request->command, &list->columns[column],
                                   binding->next++))
                return false;
    }
    return true;
}

ALWAYS_INLINE bool fixed_bind_param(struct fixed_binding *binding, const struct param *params,
                                    size_t position)
{
    const struct param *param = &params[position];
    union arg *arg = &binding->request->args[position];
    const hotshelf_value *next = binding->next;
    if (param->keyword) {
        binding->has_keyword = next < binding->end && next->type == HOTSHELF_BYTES &&
                               bytes_equal(bytes_of(param->keyword),
                                           (struct bytes){next->bytes.data, next->bytes.size});
        binding->next += binding->has_keyword;
        binding->request->given |= (uint32_t)binding->has_keyword << position;
    }
    *arg = (union arg){.text = {0}};
    arg->number = param->fallback;
    if ((param->keyword || param->follows) && !binding->has_keyword)
        return !param_is_required(param);
    if (param->type == PARAM_LIST)
        return fixed_bind_list(binding, param);
    if (param->type == PARAM_FLAG) {
        arg->number = 1;
        return true;
    }
    return binding->next < binding->end &&
           fixed_bind_value(binding->request->command, param, binding->next++, arg);
}

/* clang-format off */
#define FIXED_BINDER(array)                                                                        \
    static bool array##_bind(hotshelf_value *values, size_t count, struct request *request)        \
    {                                                                                              \
        struct fixed_binding binding = {request, values, values + count};                          \
        _Pragma("GCC unroll 21")                                                                   \
        for (size_t i = 0; i < COUNT_OF(array); i++)                                               \
            if (!fixed_bind_param(&binding, array, i))                                             \
                return false;                                                                      \
        return binding.next == binding.end;                                                        \
    }                                                                                              \
    _Static_assert(COUNT_OF(array) <= PARAMS_MAX, "a request has room for its arguments")
/* clang-format on */

/* In place of PARAMS(), for a table that has had FIXED_BINDER(). */
#define PARAMS_WITH_BINDER(array) PARAMS(array), .bind = array##_bind

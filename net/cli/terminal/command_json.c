#include "net/cli/terminal/command_json.h"

#include "net/toolkit/json.h"

#include <stdio.h>

static const char *const type_names[] = {
    [PARAM_FLAG] = "flag",
    [PARAM_NAME] = "name",
    [PARAM_TEXT] = "text",
    [PARAM_IDENTIFIER] = "identifier",
    [PARAM_IDENTIFIERS] = "identifiers",
    [PARAM_CHOICE] = "choice",
    [PARAM_INTEGER] = "integer",
    [PARAM_TIME] = "time",
    [PARAM_DURATION] = "duration",
    [PARAM_DECIMAL] = "decimal",
    [PARAM_REAL] = "real",
    [PARAM_ANY] = "any",
    [PARAM_COUNTED] = "counted",
    [PARAM_CLAUSE] = "clause",
    [PARAM_LIST] = "list",
};

static void add_text(json_object *object, const char *key, const char *text)
{
    if (text)
        json_add_text(object, key, text);
}

static json_object *add_array(json_object *object, const char *key)
{
    json_object *array = json_object_new_array();
    json_object_object_add(object, key, array);
    return array;
}

static json_object *json_of_value_param(const struct param *param)
{
    json_object *object = json_object_new_object();
    add_text(object, "type", type_names[param->type]);
    add_text(object, "keyword", param->keyword);
    add_text(object, "name", param->name);
    json_object_object_add(object, "required", json_object_new_boolean(param_is_required(param)));
    json_object_object_add(object, "follows", json_object_new_boolean(param->follows));
    add_text(object, "or_word", param->or_dash ? "-" : param->or_word);
    add_text(object, "syntax", param->syntax);
    add_text(object, "help", param->help);
    add_text(object, "if_omitted", param->if_omitted);
    json_object *choices = add_array(object, "choices");
    for (const char *const *choice = param->choices; choice && *choice; choice++)
        json_object_array_add(choices, json_object_new_string(*choice));
    return object;
}

static json_object *json_of_command(const struct command *command, const char *group)
{
    json_object *object = json_object_new_object();
    add_text(object, "name", command->name);
    add_text(object, "group", group);
    json_object_object_add(object, "read", json_object_new_boolean(command->flags & COMMAND_READ));
    add_text(object, "help", command->help);
    add_text(object, "example", command->example);
    json_object *params = add_array(object, "params");
    for (size_t i = 0; i < command->param_count; i++) {
        const struct param *param = &command->params[i];
        json_object *described = json_of_value_param(param);
        json_object *columns = add_array(described, "columns");
        for (size_t j = 0; j < param->width; j++)
            json_object_array_add(columns, json_of_value_param(&param->columns[j]));
        json_object_array_add(params, described);
    }
    return object;
}

void command_json_print(const struct command_table *table)
{
    json_object *object = json_object_new_object();
    json_object *refusals = add_array(object, "refusals");
    /* They are listed by their numbers, from 1. A number beyond the last has the word of ERR. */
    const char *unknown = hotshelf_status_word(HOTSHELF_ERR);
    hotshelf_status status = HOTSHELF_ERR;
    for (const char *word = unknown; status == HOTSHELF_ERR || word != unknown;
         word = hotshelf_status_word(++status))
        json_object_array_add(refusals, json_object_new_string(word));
    json_object *commands = add_array(object, "commands");
    for (size_t i = 0; i < table->group_count; i++) {
        const struct command_group *group = table->groups[i];
        for (size_t j = 0; j < group->count; j++)
            json_object_array_add(commands, json_of_command(group->commands[j], group->name));
    }
    puts(json_line(object));
    json_object_put(object);
}

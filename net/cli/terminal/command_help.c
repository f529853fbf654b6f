#include "net/cli/terminal/command_help.h"

#include "net/cli/cli.h"
#include "net/server/connection_commands.h"

#include <glib.h>
#include <inttypes.h>

#define WIDTH 96

/* Breaks lines at spaces that lie within no brackets, and indents all but the first. */
static void print_wrapped(struct bytes text, int indent)
{
    int column = 0;
    int depth = 0;
    for (size_t start = 0, at = 0; at <= text.size; at++) {
        int letter = at < text.size ? text.data[at] : ' ';
        depth += (letter == '[' || letter == '(') - (letter == ']' || letter == ')');
        if (letter != ' ' || depth > 0)
            continue;
        int size = (int)(at - start);
        if (start > 0 && column + 1 + size > WIDTH)
            column = printf("\n%*s", indent, "") - 1;
        else if (start > 0)
            column += printf(" ");
        column += printf("%.*s", size, text.data + start);
        start = at + 1;
    }
    putchar('\n');
}

static void print_syntax(const struct command *command)
{
    struct buffer usage = {0};
    command_usage(command, &usage);
    print_wrapped(buffer_from(&usage, 0), (int)strlen(command->name) + 1);
    buffer_free(&usage);
}

static void print_range(const struct param *param)
{
    if (param->min > INT64_MIN && param->max < INT64_MAX - 1)
        printf(" from %" PRId64 " to %" PRId64, param->min, param->max);
    else if (param->min > INT64_MIN)
        printf(" from %" PRId64, param->min);
}

/* Says what each value may be, unless the syntax has said it all. */
static void print_values(const struct param *params, size_t count, const char *keyword)
{
    static const char *const forms[PARAM_LIST + 1] = {
        [PARAM_NAME] = "1 to 512 bytes",
        [PARAM_TEXT] = "up to",
        [PARAM_IDENTIFIER] = "letters, digits and `_`",
        [PARAM_IDENTIFIERS] = "names of letters, digits and `_`, with commas between",
        [PARAM_INTEGER] = "a whole number",
        [PARAM_TIME] = "Unix milliseconds, or RFC 3339 with an offset",
        [PARAM_DURATION] = "a duration, such as `90s` or `7d`",
        [PARAM_DECIMAL] = "a decimal number",
        [PARAM_REAL] = "a floating-point number",
    };
    for (const struct param *param = params; param < params + count; param++) {
        const char *before = param->keyword ? param->keyword : keyword;
        if (param->columns)
            print_values(param->columns, param->width, before);
        if (!forms[param->type] || !param->name)
            continue;
        printf("- `%s%s%s`: %s", before, *before ? " " : "", param->name, forms[param->type]);
        if (param->type == PARAM_INTEGER)
            print_range(param);
        if (param->type == PARAM_TEXT)
            printf(" %" PRId64 " bytes", param->max);
        puts(param->or_dash ? "; or `-`" : "");
    }
}

static void print_command(const struct command *command, bool markdown)
{
    if (markdown)
        printf("\n### %s\n\n```\n", command->name);
    print_syntax(command);
    printf("%s\n%s\n\n", markdown ? "```\n" : "", command->help);
    if (!(command->flags & COMMAND_CONNECTION))
        print_values(command->params, command->param_count, "");
    printf("- opcode `0x%04x`; %s\n", command->opcode,
           command->flags & COMMAND_READ    ? "a read, which an attached process runs by itself"
           : command->flags & COMMAND_WRITE ? "a write"
                                            : "answered by the server");
}

static void print_index(const struct command_table *table)
{
    for (size_t i = 0; i < table->group_count; i++) {
        const struct command_group *group = table->groups[i];
        g_autoptr(GString) line = g_string_new("");
        g_string_printf(line, "%-11s", group->name);
        for (size_t j = 0; j < group->count; j++)
            g_string_append_printf(line, " %s", group->commands[j]->name);
        print_wrapped((struct bytes){line->str, line->len}, 12);
    }
    puts("\nGive help the name of a group or a command for more.");
}

static bool print_group(const struct command_table *table, const char *name)
{
    for (size_t i = 0; i < table->group_count; i++) {
        const struct command_group *group = table->groups[i];
        if (!is_word(bytes_of(name), group->name))
            continue;
        for (size_t j = 0; j < group->count; j++)
            printf("%-17s %s\n", group->commands[j]->name, group->commands[j]->help);
        return true;
    }
    return false;
}

bool help_print(const struct command_table *table, const char *topic)
{
    const struct command *command = topic ? command_table_find_name(table, bytes_of(topic)) : NULL;
    if (command)
        print_command(command, false);
    else if (topic)
        return print_group(table, topic);
    else
        print_index(table);
    return true;
}

static void print_reference(const struct command_table *table)
{
    puts(
        "# Command reference\n\n"
        "`./dev reference` makes this page from the command table. [Commands](commands.md) has the "
        "rules,\nreplies and refusals.\n\n| group | commands |\n| --- | --- |");
    for (size_t i = 0; i < table->group_count; i++) {
        printf("| %s |", table->groups[i]->name);
        for (size_t j = 0; j < table->groups[i]->count; j++) {
            const char *name = table->groups[i]->commands[j]->name;
            g_autoptr(GString) anchor = g_string_ascii_down(g_string_new(name));
            g_string_replace(anchor, ".", "", 0);
            printf(" [%s](#%s)", name, anchor->str);
        }
        puts(" |");
    }
    for (size_t i = 0; i < table->group_count; i++) {
        printf("\n## The %s group\n", table->groups[i]->name);
        for (size_t j = 0; j < table->groups[i]->count; j++)
            print_command(table->groups[i]->commands[j], true);
    }
}

static int help(int argc, char **argv)
{
    static const struct option flags[] = {{"markdown", no_argument, NULL, 'm'}, {0}};
    bool markdown = false;
    while (cli_next_option(&cli_help, argc, argv, flags) >= 0)
        markdown = true;
    const char *topic = optind < argc && !markdown ? argv[optind++] : NULL;
    cli_expect_end(argc, argv);
    struct command_table table;
    connection_table_init(&table);
    if (markdown)
        print_reference(&table);
    else if (!help_print(&table, topic))
        return cli_error(CLI_UNUSABLE,
                         "there is no command or group %s; for a subcommand, add --help to it",
                         QUOTE(bytes_of(topic ? topic : "")));
    return CLI_OK;
}

const struct subcommand cli_help = {
    "help",
    "Describes the commands that a server takes. It needs no server.",
    "hotshelf help [GROUP | COMMAND | --markdown]\n"
    "  --markdown  the whole reference\n",
    help,
};

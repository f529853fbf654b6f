#include "net/toolkit/options.h"

#include "engine/values/status.h"
#include "engine/values/units.h"
#include "net/toolkit/errors.h"
#include "shm/segment/layout.h"

#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>

/* A URL in the wrong place is cut short, as it may have a password. */
static struct quoted quote_word(const char *word)
{
    const char *cut = strstr(word, "://");
    return status_quote(
        (struct bytes){word, cut ? (size_t)(cut - word) + strlen("://") : strlen(word)});
}

int cli_next_option(const struct subcommand *subcommand, int argc, char **argv,
                    const struct option *options)
{
    const char *word = optind < argc ? argv[optind] : "";
    if (strcmp(word, "--help") == 0 || strcmp(word, "-h") == 0) {
        printf("%s\n\nusage: %s", subcommand->summary, subcommand->usage);
        if (subcommand->print_more_help)
            subcommand->print_more_help();
        exit(CLI_OK);
    }
    if (strcmp(word, "--version") == 0) {
        printf("hotshelf %s\n", hotshelf_version());
        exit(CLI_OK);
    }
    int option = getopt_long(argc, argv, "+:", options, NULL);
    if (option == ':')
        exit(cli_error(CLI_UNUSABLE, "%s needs a value", word));
    if (option == '?')
        exit(cli_error(CLI_UNUSABLE, "%s has no option %s; see its --help", subcommand->name,
                       quote_word(word).text));
    return option;
}

const char *cli_token(const char *flag)
{
    const char *token = getenv("HOTSHELF_TOKEN");
    if (!token)
        exit(cli_error(CLI_UNUSABLE, "%s needs its token in HOTSHELF_TOKEN", flag));
    return token;
}

void cli_expect_end(int argc, char **argv)
{
    if (optind < argc)
        exit(cli_error(CLI_UNUSABLE, "unexpected argument %s", quote_word(argv[optind]).text));
}

int64_t cli_integer(const char *flag, int64_t min, int64_t max)
{
    int64_t number;
    if (!parse_integer(bytes_of(optarg), &number) || number < min || number > max)
        exit(cli_error(CLI_UNUSABLE,
                       "%s must be a whole number from %" PRId64 " to %" PRId64 ", not %s", flag,
                       min, max, quote_word(optarg).text));
    return number;
}

size_t cli_size(const char *flag, size_t min, size_t max)
{
    static const struct {
        const char *name;
        size_t bytes;
    } units[] = {{"", 1},     {"K", KIB},   {"KB", KIB}, {"KiB", KIB}, {"M", MIB},
                 {"MB", MIB}, {"MiB", MIB}, {"G", GIB},  {"GB", GIB},  {"GiB", GIB}};
    size_t digits = strspn(optarg, "0123456789");
    int64_t count = 0;
    size_t bytes = 0;
    for (size_t i = 0; i < COUNT_OF(units); i++)
        if (is_word(bytes_of(optarg + digits), units[i].name) &&
            parse_integer((struct bytes){optarg, digits}, &count) &&
            (size_t)count <= max / units[i].bytes)
            bytes = (size_t)count * units[i].bytes;
    if (bytes < min)
        exit(cli_error(CLI_UNUSABLE, "%s must be a size from %zuM to %zuG, such as 512M, not %s",
                       flag, min / MIB, max / GIB, quote_word(optarg).text));
    return bytes;
}

size_t cli_memory(void)
{
    return cli_size("--memory", SHM_SIZE_MIN, SHM_SIZE_MAX);
}

int64_t cli_duration(const char *flag)
{
    int64_t ms;
    if (!parse_duration(bytes_of(optarg), &ms) || ms < 1 || ms > 30 * DAY_MS)
        exit(cli_error(CLI_UNUSABLE, "%s must be from 1ms to 30d, not %s", flag,
                       quote_word(optarg).text));
    return ms;
}

uint32_t cli_staleness(void)
{
    return is_word(bytes_of(optarg), "none") ? HOTSHELF_ANY_STALENESS
                                             : (uint32_t)cli_duration("--max-staleness");
}

size_t cli_choice(const char *flag, const char *const *choices)
{
    for (size_t i = 0; choices[i]; i++)
        if (is_word(bytes_of(optarg), choices[i]))
            return i;
    fprintf(stderr, "hotshelf: %s must be", flag);
    for (size_t i = 0; choices[i]; i++)
        fprintf(stderr, "%s %s", i > 0 ? " or" : "", choices[i]);
    fprintf(stderr, ", not %s\n", quote_word(optarg).text);
    exit(CLI_UNUSABLE);
}

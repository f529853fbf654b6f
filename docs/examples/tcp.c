/* tcp PORT COUPON USER TAP: claims a coupon. The tap's id makes it safe to run again. */
#include <hotshelf.h>
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>

int main(int argc, char **argv)
{
    if (argc != 5) {
        fputs("usage: tcp PORT COUPON USER TAP\n", stderr);
        return 2;
    }
    hotshelf *list;
    hotshelf_grant grant;
    int result = hotshelf_connect(&list, "127.0.0.1", (uint16_t)strtoul(argv[1], NULL, 10), NULL);
    if (result == 0)
        result = hotshelf_coupon_claim(list, hotshelf_str(argv[2]), hotshelf_str(argv[3]),
                                       hotshelf_str(argv[4]), &grant);
    if (result == 0)
        printf("grant %" PRId64 "\n", grant.id);
    else if (result == HOTSHELF_SOLD_OUT)
        puts("too late");
    else
        fprintf(stderr, "%s\n", hotshelf_message(list));
    hotshelf_close(list);
    return result != 0;
}

/* attached DIR DRIVER: may this driver grab an order? The answer comes from shared memory. */
#include <hotshelf.h>
#include <stdio.h>

int main(int argc, char **argv)
{
    if (argc != 3) {
        fputs("usage: attached DIR DRIVER\n", stderr);
        return 2;
    }
    hotshelf *list;
    hotshelf_todo first;
    size_t blocking = 0;
    int result = hotshelf_attach(&list, argv[1], NULL);
    if (result == 0)
        result = hotshelf_todo_gate(list, hotshelf_str(argv[2]), hotshelf_str("grab"), &first, 1,
                                    &blocking);
    if (result != 0)
        fprintf(stderr, "%s\n", hotshelf_message(list));
    else if (blocking > 0)
        printf("blocked by %.*s\n", (int)first.kind.size, first.kind.data);
    else
        puts("go ahead");
    hotshelf_close(list);
    return result != 0;
}

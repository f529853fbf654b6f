# The binary protocol, RESP, and the Unix socket that hands out shared memory.
hotshelf_folder(
    SOURCES binary.c link.c local.c resp_decode.c resp_reply.c)

# Front threads, which own TCP connections and answer their reads; and the writer's side of them.
hotshelf_folder(
    SOURCES connection.c front.c front_link.c front_pool.c front_reads.c handshakes.c messages.c)

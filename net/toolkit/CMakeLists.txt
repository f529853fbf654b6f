# What the program's subcommands and the benchmark share.
hotshelf_folder(
    SOURCES decoded.c errors.c free_memory.c json.c local_reader.c options.c pipeline.c process.c progress.c
        target.c words.c
    LINKS PkgConfig::JSON)

# What the program's subcommands and the benchmark share.
hotshelf_folder(
    SOURCES decoded.c errors.c exposition.c free_memory.c json.c json_lint.c local_reader.c
        options.c pipeline.c process.c progress.c target.c text_file.c words.c
    LINKS PkgConfig::JSON)

# What the program's subcommands and the benchmark share.
hotshelf_folder(
    SOURCES json.c options.c pipeline.c progress.c reading.c target.c words.c
    LINKS PkgConfig::JSON)

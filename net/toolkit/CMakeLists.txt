# What the program's subcommands, the connectors and the benchmark share.
pkg_check_modules(HTTPD REQUIRED IMPORTED_TARGET GLOBAL libmicrohttpd)
hotshelf_folder(
    SOURCES cores.c decoded.c errors.c exposition.c free_memory.c json.c json_lint.c local_reader.c
        metrics_endpoint.c notice_log.c options.c pipeline.c process.c progress.c shard_place.c target.c
        text_file.c trouble.c words.c
    LINKS PkgConfig::JSON PkgConfig::HTTPD)

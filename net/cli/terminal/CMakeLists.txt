# What a person reads and types at a terminal: the commands' help, and the interactive shell.
pkg_check_modules(EDIT REQUIRED IMPORTED_TARGET GLOBAL libedit)
hotshelf_folder(
    SOURCES argument_help.c command_help.c command_json.c completion.c reply_printer.c shell.c
    LINKS PkgConfig::EDIT)

# The commands that are about a connection or the server, rather than the data.
hotshelf_folder(
    SOURCES admin_commands.c client_command.c config_set.c connection_commands.c info_commands.c
        routing_commands.c slowlog_commands.c transaction_commands.c)

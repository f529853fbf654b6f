# The hotshelf program: main(), and a file for each subcommand.
add_subdirectory(terminal)
add_subdirectory(cluster)
pkg_check_modules(SYSTEMD REQUIRED IMPORTED_TARGET GLOBAL libsystemd)
hotshelf_folder(
    SOURCES backup.c backup_main.c call_main.c check_main.c console_main.c demo_main.c event_sink.c
        events_main.c export_main.c help_main.c image_main.c import_main.c launchers.c main.c
        relay_main.c restart.c serve.c serve_options.c tenant_main.c
    LINKS PkgConfig::SYSTEMD)

add_executable(hotshelf_program)
set_target_properties(hotshelf_program PROPERTIES OUTPUT_NAME hotshelf)
target_link_libraries(hotshelf_program PRIVATE net_cli net_cli_terminal net_cli_cluster
    net_console net_connectors_redis net_connectors_coupons net_connectors_files net_toolkit
    net_election net_sharding net_relay hotshelf_net)
hotshelf_use_mimalloc(hotshelf_program)

# The web console and the Prometheus endpoint.
hotshelf_folder(
    SOURCES data_source.c feed_panels.c login.c name_search.c panel_parts.c panel_query.c panels.c
        prometheus.c ranking_panels.c server_monitor.c shard_client.c shard_jobs.c shard_survey.c
        user_panels.c web_listener.c web_server.c
    LINKS PkgConfig::HTTPD)

set(files index.html page.css api.js app.js boards.js business.js catalog.js charts.js connectors.js
    dom.js format.js live.js names.js overview.js route.js shards.js slow_log.js sorted_sets.js
    user.js widgets.js)
foreach(file ${files})
    string(MAKE_C_IDENTIFIER ${file} name)
    string(APPEND names "extern const char ${name}[];\n")
    string(APPEND rows "{\"${file}\", ${name}}, ")
endforeach()
file(CONFIGURE OUTPUT page_files.c @ONLY CONTENT
    "#include \"net/console/page_files.h\"\n@names@const struct page_file page_files[] = {@rows@{0}};\n")
target_sources(net_console PRIVATE ${CMAKE_CURRENT_BINARY_DIR}/page_files.c)
list(TRANSFORM files PREPEND page/)
hotshelf_embed(net_console ${files})

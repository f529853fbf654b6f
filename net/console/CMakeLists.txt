# The web console and the Prometheus endpoint.
hotshelf_folder(
    SOURCES data_source.c login.c panels.c prometheus.c server_monitor.c shard_client.c
        shard_jobs.c shard_survey.c web_listener.c web_server.c
    LINKS PkgConfig::HTTPD)
hotshelf_embed(net_console page.css page.html page.js shards.js)

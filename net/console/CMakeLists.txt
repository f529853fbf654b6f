# The web console and the Prometheus endpoint.
hotshelf_folder(
    SOURCES login.c panels.c prometheus.c server_monitor.c web_listener.c web_server.c
    LINKS PkgConfig::HTTPD)
hotshelf_embed(net_console page.css page.html page.js)

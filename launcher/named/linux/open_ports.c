#include "launcher/named/linux/open_ports.h"

#include "base/text.h"

struct open_port *open_ports_add(struct open_ports *ports, const struct record *notice)
{
    struct open_port *port = calloc(1, sizeof *port);
    if (!port)
        return NULL;
    port->inner = notice->port;
    text_copy(port->url, sizeof port->url, notice->subject);
    open_ports_remove(ports, port->url);
    LIST_INSERT_HEAD(ports, port, link);
    return port;
}

void open_ports_remove(struct open_ports *ports, const char *url)
{
    struct open_port *port = LIST_FIRST(ports);
    while (port && !text_equal(port->url, url))
        port = LIST_NEXT(port, link);
    if (port)
        LIST_REMOVE(port, link);
    free(port);
}

void open_ports_list(const struct open_ports *ports, struct strvec *urls)
{
    for (const struct open_port *port = LIST_FIRST(ports); port; port = LIST_NEXT(port, link))
        strvec_add(urls, port->url);
}

void open_ports_clear(struct open_ports *ports)
{
    for (struct open_port *port = LIST_FIRST(ports), *next; port; port = next) {
        next = LIST_NEXT(port, link);
        free(port);
    }
    LIST_INIT(ports);
}

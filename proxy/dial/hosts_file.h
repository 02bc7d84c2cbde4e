/* The hosts file, hashed by name, and read again when it changes. Set `path` in a zeroed one. */
#pragma once

#include "base/arena.h"
#include "base/table.h"
#include "policy/net/net_rules.h"
#include "proxy/dial/file_watch.h"

#define RESOLVED_MAX_ADDRESSES 16

/* What is known so far of a name's addresses. */
struct resolved {
    struct address addresses[RESOLVED_MAX_ADDRESSES];
    size_t count;
    enum address_source source;
    bool complete;       /* nothing will be added */
    const char *failure; /* static; NULL if the list is empty only because there is no such name */
};

struct hosts_file {
    const char *path;
    struct table names;
    struct arena arena;
    struct file_watch watch;
    uint64_t watched_ms, named_ms;
    char own_name[HOST_TEXT_SIZE]; /* empty if it is unknown */
    bool unreadable;               /* for a reason that may pass, such as a lack of descriptors */
};

void hosts_file_free(struct hosts_file *hosts);
/* False if the name is for DNS to answer. */
bool hosts_file_find(struct hosts_file *hosts, const struct host *name, struct resolved *answer);

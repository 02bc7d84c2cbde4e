/* The hosts file, hashed by name and reloaded when it changes. The caller zeroes the struct and
 * sets `path`. */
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
    const char *failure; /* a static message; NULL if there was no error, or no such name */
};

struct hosts_file {
    const char *path;
    struct table names;
    struct arena arena;
    struct file_watch watch;
    uint64_t watched_ms, named_ms;
    char own_name[HOST_TEXT_SIZE]; /* empty if it is unknown */
    /* loading failed, perhaps for lack of descriptors; it is retried */
    bool unreadable;
};

void hosts_file_free(struct hosts_file *hosts);
/* Returns false if the file doesn't have the name, which must then be looked up in DNS. */
bool hosts_file_find(struct hosts_file *hosts, const struct host *name, struct resolved *answer);

/* The search domains of resolv.conf. picket applies them itself, because a resolver would look up
 * the longer names even if the rules deny them. The caller owns the struct, which starts as `{0}`.
 */
#pragma once

#include "base/strvec.h"
#include "proxy/dial/file_watch.h"

#define RESOLV_CONF "/etc/resolv.conf"

struct search_domains {
    struct file_watch watch;
    struct strvec names;
};

/* Returns the domain at `index`, or NULL after the last. The string is valid until the next call.
 */
const char *search_domains_get(struct search_domains *domains, size_t index);
void search_domains_free(struct search_domains *domains);

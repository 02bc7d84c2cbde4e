/* macOS has neither a control socket nor a broker. */
#include "cli/live/enclosing.h"
#include "cli/live/policy_change.h"

void policy_change_announce(const struct policy_change *change, const struct context *context,
                            struct buffer *report)
{
    (void)context;
    if (change->edited)
        buffer_add_text(report, "A sandbox that is already running needs a restart for this.\n");
}

bool policy_change_reread(const char *key, pid_t *stale, struct error *error)
{
    (void)key, (void)error;
    *stale = 0;
    return true;
}

struct change_listener *change_listener_new(const struct change_listener_options *options)
{
    (void)options;
    return NULL;
}

void change_listener_describe_lag(const struct change_listener *listener, struct buffer *warning)
{
    (void)listener, (void)warning;
}

void change_listener_free(struct change_listener *listener)
{
    (void)listener;
}

bool enclosing_ruleset(const struct context *context, struct ruleset **ruleset, struct error *error)
{
    (void)context, (void)error;
    *ruleset = NULL;
    return true;
}

#include "proxy/secrets/refresh.h"

#include "base/event.h"
#include "proxy/secrets/command.h"
#include "proxy/secrets/sources.h"

#define POLL_US 20000
#define RETRY_SECONDS 30

struct refresh_timer {
    const struct secret_refresh_options *options;
    const struct policy_secret *secret;
    struct event *event;
    struct secret_command command;
    bool failing;
    struct refresh_timer *next;
};

struct secret_refresh {
    struct secret_refresh_options options;
    struct refresh_timer *timers;
};

static bool schedule_refresh(struct refresh_timer *timer)
{
    uint64_t seconds = timer->secret->ttl_seconds.value;
    if (timer->failing && seconds > RETRY_SECONDS)
        seconds = RETRY_SECONDS;
    struct timeval delay = {.tv_sec = (time_t)seconds};
    if (timer->command.pid)
        delay = (struct timeval){.tv_usec = POLL_US};
    return event_add(timer->event, &delay) == 0;
}

static bool deliver_value(struct refresh_timer *timer, struct error *error)
{
    const char *value = secret_source_trim(timer->command.text, timer->command.size, error);
    if (!value || !secret_value_valid(value, error))
        return false;
    timer->options->refreshed(timer->options->argument, timer->secret->name.text, value);
    return true;
}

static void on_refresh_due(evutil_socket_t fd, short what, void *argument)
{
    struct refresh_timer *timer = argument;
    const struct sink *sink = timer->options->sink;
    enum secret_progress progress = SECRET_FAILED;
    struct error error;
    (void)fd, (void)what;
    if (timer->command.pid || secret_command_start(&timer->command, &timer->secret->command,
                                                   timer->options->view, true, &error))
        progress = secret_command_poll(&timer->command, 0, &error);
    if (progress != SECRET_RUNNING) {
        bool delivered = progress == SECRET_PRINTED && deliver_value(timer, &error);
        if (!delivered && !timer->failing)
            sink_warn(sink, "can't renew the secret %s, so its old value stays in use: %s",
                      timer->secret->name.text, error.text);
        timer->failing = !delivered;
        secret_command_finish(&timer->command);
    }
    if (!schedule_refresh(timer))
        sink_warn(sink, "the secret %s is no longer renewed", timer->secret->name.text);
}

static bool add_refresh_timer(struct secret_refresh *refresh, const struct policy_secret *secret,
                              struct error *error)
{
    struct refresh_timer *timer = allocate(sizeof *timer, error);
    if (!timer)
        return false;
    timer->options = &refresh->options;
    timer->secret = secret;
    timer->event = evtimer_new(refresh->options.base, on_refresh_due, timer);
    timer->next = refresh->timers;
    refresh->timers = timer;
    return (timer->event && schedule_refresh(timer)) || fail_memory(error);
}

struct secret_refresh *secret_refresh_new(const struct secret_refresh_options *options,
                                          const struct secret_set *set, struct error *error)
{
    struct secret_refresh *refresh = allocate(sizeof *refresh, error);
    if (!refresh)
        return NULL;
    refresh->options = *options;
    for (size_t i = 0; i < options->policy->secrets.count; i++) {
        const struct policy_secret *secret = &options->policy->secrets.items[i];
        const char *name = secret->name.text;
        bool from_variable = secret->optional.on && context_variable(options->view.context, name);
        if (secret->ttl_seconds.value && !from_variable && secret_set_find(set, name) &&
            !add_refresh_timer(refresh, secret, error)) {
            secret_refresh_free(refresh);
            return NULL;
        }
    }
    return refresh;
}

void secret_refresh_free(struct secret_refresh *refresh)
{
    if (!refresh)
        return;
    for (struct refresh_timer *timer = refresh->timers, *next; timer; timer = next) {
        next = timer->next;
        event_release(&timer->event);
        secret_command_finish(&timer->command);
        free(timer);
    }
    free(refresh);
}

#include "launcher/named/linux/idle.h"

#include "base/event.h"
#include "base/fd.h"
#include "base/file.h"
#include "base/text.h"
#include <unistd.h>

#define CHECKS_PER_PERIOD 4
#define COUNTERS_MAX_BYTES ((size_t)1 << 20)

static bool saw_traffic(struct idle_watch *watch)
{
    AUTO_BUFFER struct buffer now = {0};
    struct error ignored;
    if (watch->counters < 0 || lseek(watch->counters, 0, SEEK_SET) != 0 ||
        !file_read_fd(watch->counters, COUNTERS_MAX_BYTES, &now, &ignored) ||
        text_equal(buffer_text(&now), buffer_text(&watch->last_counters)))
        return false;
    buffer_truncate(&watch->last_counters, 0);
    buffer_add(&watch->last_counters, now.data, now.size);
    return true;
}

static void on_check(evutil_socket_t fd, short what, void *argument)
{
    struct idle_watch *watch = argument;
    (void)fd, (void)what;
    watch->quiet_checks = saw_traffic(watch) ? 0 : watch->quiet_checks + 1;
    if (watch->quiet_checks == CHECKS_PER_PERIOD)
        watch->expired(watch->argument);
}

bool idle_watch_open(struct idle_watch *watch, struct event_base *base)
{
    watch->timer = event_new(base, -1, EV_PERSIST, on_check, watch);
    return watch->timer != NULL;
}

void idle_watch_set(struct idle_watch *watch, bool busy)
{
    uint64_t step_ms = watch->seconds * 1000 / CHECKS_PER_PERIOD;
    watch->quiet_checks = 0;
    event_del(watch->timer);
    if (!busy)
        event_add(watch->timer, &(struct timeval){(time_t)(step_ms / 1000),
                                                  (suseconds_t)(step_ms % 1000 * 1000)});
}

void idle_watch_close(struct idle_watch *watch)
{
    event_release(&watch->timer);
    fd_close(&watch->counters);
    buffer_free(&watch->last_counters);
}

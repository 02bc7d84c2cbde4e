/* Makes libevent on Linux report a SIGTSTP that picket sends itself, whatever the signal's action
 * is, as it does over kqueue. The report comes at the worst time: just after picket has resumed the
 * job, which deletes a timer. The linker's --wrap puts these functions in place. */
#include <event2/event.h>
#include <signal.h>
#include <stdbool.h>
#include <unistd.h>

// NOLINTBEGIN(bugprone-reserved-identifier,cert-dcl37-c,cert-dcl51-cpp): the linker's names
int __real_event_add(struct event *event, const struct timeval *timeout);
int __wrap_event_add(struct event *event, const struct timeval *timeout);
int __real_event_del(struct event *event);
int __wrap_event_del(struct event *event);
int __real_kill(pid_t pid, int number);
int __wrap_kill(pid_t pid, int number);

static struct event *stop_event;
static bool stop_is_due;

int __wrap_event_add(struct event *event, const struct timeval *timeout)
{
    if (event_get_events(event) & EV_SIGNAL && event_get_signal(event) == SIGTSTP)
        stop_event = event;
    return __real_event_add(event, timeout);
}

int __wrap_event_del(struct event *event)
{
    if (stop_is_due)
        event_active(stop_event, EV_SIGNAL, 1);
    stop_is_due = false;
    return __real_event_del(event);
}

int __wrap_kill(pid_t pid, int number)
{
    if (number == SIGTSTP && (pid == 0 || pid == getpid()) && stop_event &&
        event_pending(stop_event, EV_SIGNAL, NULL))
        stop_is_due = true;
    return __real_kill(pid, number);
}
// NOLINTEND(bugprone-reserved-identifier,cert-dcl37-c,cert-dcl51-cpp)

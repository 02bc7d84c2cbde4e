#include "launcher/init/broker/move_watch.h"

#include "launcher/init/broker/broker.h"
#include <string.h>
#include <strings.h>

void move_watch_begin(struct broker *broker, struct move_watch *watch)
{
    atomic_init(&watch->disturbed, false);
    watch->next = broker->moves;
    broker->moves = watch;
    pthread_rwlock_unlock(&broker->names);
}

bool move_watch_end(struct broker *broker, struct move_watch *watch)
{
    /* It fails only for a thread that holds the lock already. */
    if (pthread_rwlock_wrlock(&broker->names) != 0)
        abort();
    struct move_watch **link = &broker->moves;
    while (*link != watch)
        link = &(*link)->next;
    *link = watch->next;
    return !atomic_load(&watch->disturbed);
}

/* Whether one path holds the other, even on a filesystem that ignores letter case. */
static bool are_related(const char *one, const char *other)
{
    size_t shared = strnlen(one, strlen(other));
    return strncasecmp(one, other, shared) == 0 && strchr("/", one[shared]) &&
           strchr("/", other[shared]);
}

void move_watch_note(const struct broker *broker, const char *path)
{
    for (struct move_watch *watch = broker->moves; watch; watch = watch->next)
        if (are_related(path, watch->from) || are_related(path, watch->to))
            atomic_store(&watch->disturbed, true);
}

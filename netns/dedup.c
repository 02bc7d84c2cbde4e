#include "netns/dedup.h"

#include "base/clock.h"
#include "base/text.h"

#define WINDOW_MS 1000

bool dedup_seen(struct dedup *dedup, const char *subject)
{
    uint64_t now = clock_ms();
    if (text_equal(dedup->subject, subject) && now - dedup->since_ms < WINDOW_MS)
        return true;
    text_copy(dedup->subject, sizeof dedup->subject, subject);
    dedup->since_ms = now;
    return false;
}

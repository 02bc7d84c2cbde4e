#include "launcher/init/protocol/variables.h"

#include <string.h>

static void apply_change(struct strvec *environment, const char *change)
{
    size_t length = strcspn(change, "=");
    for (size_t i = environment->count; i-- > 0;) {
        const char *entry = environment->items[i];
        if (strncmp(entry, change, length) == 0 && entry[length] == '=')
            strvec_remove(environment, i);
    }
    if (change[length])
        strvec_add(environment, change);
}

void variables_apply_all(struct strvec *environment, const struct strvec *changes)
{
    for (size_t i = 0; i < changes->count; i++)
        apply_change(environment, changes->items[i]);
    environment->failed |= changes->failed;
}

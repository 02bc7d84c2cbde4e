#include "netns/fake_ip.h"

#include "base/cursor.h"
#include "base/text.h"
#include <arpa/inet.h>
#include <string.h>

#define SLOTS ((size_t)FAKE_IP_MAX * 2)
#define FIRST_ADDRESS 0xc6120002U /* 198.18.0.2 */

struct address own_address(sa_family_t family)
{
    return family == AF_INET
               ? (struct address){AF_INET, {198, 18, 0, 1}}
               : (struct address){AF_INET6, {0xfd, 0x70, 0x69, 0x63, 0x6b, 0x74, [15] = 1}};
}

void fake_ip_free(struct fake_ips *fake_ips)
{
    strvec_free(&fake_ips->texts);
    free(fake_ips->slots);
    fake_ips->slots = NULL;
}

/* The table is never more than half full, so an empty slot ends every search. */
static uint32_t *find_slot(const struct fake_ips *fake_ips, const char *text)
{
    uint32_t hash = 2166136261U; /* FNV-1a */
    for (const char *at = text; *at; at++)
        hash = (hash ^ (uint8_t)*at) * 16777619U;
    for (size_t i = hash;; i++) {
        uint32_t *slot = &fake_ips->slots[i % SLOTS];
        if (!*slot || strcmp(fake_ips->texts.items[*slot - 1], text) == 0)
            return slot;
    }
}

bool fake_ip_assign(struct fake_ips *fake_ips, const struct host *name, struct address *address,
                    bool *fresh)
{
    if (!fake_ips->slots)
        fake_ips->slots = calloc(SLOTS, sizeof *fake_ips->slots);
    if (!fake_ips->slots)
        return false;
    uint32_t *slot = find_slot(fake_ips, name->text);
    *fresh = !*slot;
    if (*fresh) {
        if (fake_ips->texts.count == FAKE_IP_MAX)
            return false;
        strvec_add(&fake_ips->texts, name->text);
        if (fake_ips->texts.failed)
            return false;
        *slot = (uint32_t)fake_ips->texts.count;
    }
    uint32_t number = htonl(FIRST_ADDRESS + *slot - 1);
    *address = (struct address){.family = AF_INET};
    memcpy(address->bytes, &number, sizeof number);
    return true;
}

void fake_ip_host_at(const struct fake_ips *fake_ips, const struct address *address,
                     struct host *host)
{
    struct cursor bytes = cursor_over(address->bytes, sizeof address->bytes);
    uint32_t index = cursor_u32(&bytes) - FIRST_ADDRESS;
    if (address->family != AF_INET || index >= fake_ips->texts.count) {
        host_from_address(host, address);
        return;
    }
    *host = (struct host){0};
    text_copy(host->text, sizeof host->text, fake_ips->texts.items[index]);
}

#include "netns/fake_ip.h"

#include "base/cursor.h"
#include "base/text.h"
#include <arpa/inet.h>
#include <string.h>

#define FIRST_ADDRESS 0xc6120002U /* 198.18.0.2 */

struct fake_ip {
    struct table_key name;
    uint32_t index; /* into `texts` */
};

struct address own_address(sa_family_t family)
{
    return family == AF_INET
               ? (struct address){AF_INET, {198, 18, 0, 1}}
               : (struct address){AF_INET6, {0xfd, 0x70, 0x69, 0x63, 0x6b, 0x74, [15] = 1}};
}

void fake_ip_free(struct fake_ips *fake_ips)
{
    strvec_free(&fake_ips->texts);
    table_free(&fake_ips->by_name);
    arena_free(&fake_ips->arena);
}

static const struct fake_ip *add_name(struct fake_ips *fake_ips, const char *name)
{
    size_t index = fake_ips->texts.count;
    if (index == FAKE_IP_MAX)
        return NULL;
    struct fake_ip *entry = arena_alloc(&fake_ips->arena, 1, sizeof *entry);
    strvec_add(&fake_ips->texts, name);
    if (!entry || fake_ips->texts.failed)
        return NULL;
    *entry = (struct fake_ip){{fake_ips->texts.items[index], strlen(name)}, (uint32_t)index};
    return table_add(&fake_ips->by_name, &entry->name) ? entry : NULL;
}

bool fake_ip_assign(struct fake_ips *fake_ips, const struct host *name, struct address *address,
                    bool *fresh)
{
    const struct fake_ip *entry = table_find(&fake_ips->by_name, name->text, strlen(name->text));
    *fresh = !entry;
    if (!entry && !(entry = add_name(fake_ips, name->text)))
        return false;
    uint32_t number = htonl(FIRST_ADDRESS + entry->index);
    *address = address_from_bytes(AF_INET, &number);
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

#include "proxy/service/client_secrets.h"

#include "base/text.h"
#include "base/wipe.h"
#include "proxy/secrets/refresh.h"
#include "proxy/secrets/sources.h"
#include "proxy/service/platform.h"
#include "proxy/service/worker_pool.h"
#include <errno.h>
#include <unistd.h>

#define UPDATE_HEADER_SIZE offsetof(struct secret_update, value)

/* One for each policy that has secrets. */
struct renewal {
    struct renewal *next;
    struct renewal_options options;
    struct secret_set *secrets;
    uint32_t policy;
    struct secret_refresh *refresh;
};

/* The value that the same policy's secret had before this one, or NULL. */
static const char *find_old_value(const struct service_config *old, const char *policy,
                                  const struct secret *secret)
{
    for (struct client_policy *entry = old ? old->loaded_policies : NULL; entry;
         entry = entry->next) {
        const struct secret *before = secret_set_find(&entry->secrets, secret->name);
        if (before && text_equal(entry->name, policy))
            return text_equal(before->value, secret->value) ? before->previous : before->value;
    }
    return NULL;
}

static bool prepare_for_clients(struct client_policy *entry, const struct service_config *old,
                                struct error *error)
{
    for (size_t i = 0; i < entry->secrets.count; i++) {
        struct secret *secret = &entry->secrets.items[i];
        const char *previous = find_old_value(old, entry->name, secret);
        secret->placeholder =
            arena_printf(&entry->secrets.arena, "picket-%s-placeholder", secret->name);
        secret->previous = previous ? strdup(previous) : NULL;
        if (!secret->placeholder || (previous && !secret->previous))
            return fail_memory(error);
    }
    return true;
}

/* A template binds whatever keys its user happens to have. An operator's must not go to the
 * clients unasked. */
static bool drop_templates_secrets(struct client_policy *entry)
{
    const struct policy_secrets all = entry->merged.secrets;
    struct policy_secrets *kept = &entry->merged.secrets;
    *kept = (struct policy_secrets){arena_alloc(&entry->arena, all.count + 1, sizeof *all.items)};
    for (size_t i = 0; kept->items && i < all.count; i++)
        if (!origin_is_template(&all.items[i].name.origin))
            kept->items[kept->count++] = all.items[i];
    return kept->items != NULL;
}

bool client_secrets_read(struct service_config *config, const struct service_config *old,
                         const struct context *context, const struct sink *sink,
                         struct error *error)
{
    const struct secret_host_view view = {context};
    for (struct client_policy *entry = config->loaded_policies; entry; entry = entry->next) {
        if (!drop_templates_secrets(entry))
            return fail_memory(error);
        if (!entry->merged.secrets.count)
            continue;
        if (!config->issuer)
            return fail(error,
                        "%s has secrets, which need to go inside TLS; give proxy.intercept a CA's "
                        "certificate and key, or take the secrets out",
                        entry->name ? entry->name : "the policy");
        if (!platform_forbid_dumps())
            return fail_errno(error, "can't turn core dumps off");
        if (!secret_sources_read(&entry->merged, view, sink, &entry->secrets, error) ||
            !prepare_for_clients(entry, old, error))
            return false;
    }
    return true;
}

/* The master's own copy is for the workers that it starts later. */
static void on_renewed(void *argument, const char *name, const char *value)
{
    const struct renewal *renewal = argument;
    const struct secret *secret = secret_set_find(renewal->secrets, name);
    struct error error;
    if (text_equal(secret->value, value))
        return;
    if (!secret_set_refresh(renewal->secrets, name, value, &error)) {
        sink_warn(renewal->options.sink, "can't renew the secret %s: %s", name, error.text);
        return;
    }
    struct secret_update update = {renewal->policy, (uint32_t)(secret - renewal->secrets->items),
                                   (uint32_t)strlen(value)};
    memcpy(update.value, value, update.size);
    worker_pool_send(renewal->options.pool, *renewal->options.generation, WORKER_CMD_SECRET,
                     &update, UPDATE_HEADER_SIZE + update.size);
    wipe(&update, sizeof update);
}

bool client_secrets_start_renewal(struct renewal **list, const struct service_config *config,
                                  struct renewal_options options, struct error *error)
{
    uint32_t position = 0;
    for (struct client_policy *entry = config->loaded_policies; entry;
         entry = entry->next, position++) {
        if (!entry->secrets.count)
            continue;
        struct renewal *renewal = allocate(sizeof *renewal, error);
        if (!renewal)
            return false;
        *renewal = (struct renewal){*list, options, &entry->secrets, position};
        *list = renewal;
        const struct secret_refresh_options refresh = {options.pool->base, &entry->merged,
                                                       {options.context},  options.sink,
                                                       on_renewed,         renewal};
        renewal->refresh = secret_refresh_new(&refresh, &entry->secrets, error);
        if (!renewal->refresh)
            return false;
    }
    return true;
}

void client_secrets_stop_renewal(struct renewal *list)
{
    for (struct renewal *renewal = list, *next; renewal; renewal = next) {
        next = renewal->next;
        secret_refresh_free(renewal->refresh);
        free(renewal);
    }
}

static bool apply_update(const struct secret_update *update, const struct service_config *config,
                         struct error *error)
{
    struct client_policy *entry = config->loaded_policies;
    for (uint32_t i = 0; entry && i < update->policy; i++)
        entry = entry->next;
    if (!entry || update->secret >= entry->secrets.count)
        return fail(error, "there is no such secret");
    return secret_set_refresh(&entry->secrets, entry->secrets.items[update->secret].name,
                              update->value, error);
}

static size_t missing_bytes(const struct secret_inbox *inbox)
{
    size_t size = inbox->update.size < SECRET_MAX_BYTES ? inbox->update.size : SECRET_MAX_BYTES;
    return UPDATE_HEADER_SIZE + (inbox->received < UPDATE_HEADER_SIZE ? 0 : size) - inbox->received;
}

void client_secrets_receive(struct secret_inbox *inbox, int channel,
                            const struct service_config *config, const struct sink *sink)
{
    struct error error;
    ssize_t size = read(channel, (char *)&inbox->update + inbox->received, missing_bytes(inbox));
    if (size < 0 && (errno == EAGAIN || errno == EINTR))
        return;
    if (size > 0) {
        inbox->received += (size_t)size;
        if (missing_bytes(inbox))
            return;
        if (!apply_update(&inbox->update, config, &error))
            sink_warn(sink, "a worker can't renew a secret: %s", error.text);
    }
    wipe(inbox, sizeof *inbox);
}

#include "proxy/service/warnings.h"

#include "base/text.h"
#include "policy/core/field.h"

/* Templates and the managed policy serve sandboxes too, and a user can't take a section out. */
static bool is_users(const struct origin *origin)
{
    return !origin->managed && !origin_is_template(origin);
}

static bool is_set_by_user(const struct field *field, const struct policy *policy)
{
    struct rule entry;
    for (size_t i = 0; field_entry(field, policy, i, &entry); i++)
        if (is_users(&entry.origin))
            return true;
    for (const struct field *inner = NULL; (inner = field_next(field, inner));)
        if (is_set_by_user(inner, policy))
            return true;
    return false;
}

static void list_set_fields(const struct policy *policy, enum field_scope scope, bool sections,
                            struct buffer *out)
{
    FIELD_EACH (field)
        if (field->scope == scope && field_has_members(field) == sections &&
            is_set_by_user(field, policy))
            buffer_printf(out, "%s%s", out->size ? ", " : "", field->name);
}

static void warn_of_sandbox_parts(const struct policy *policy, const char *name,
                                  const struct sink *sink)
{
    for (int sections = 1; sections >= 0; sections--) {
        AUTO_BUFFER struct buffer present = {0};
        list_set_fields(policy, SCOPE_SANDBOX, sections, &present);
        if (present.size)
            sink_warn(sink, "these %s of %s are not enforced, since they need a sandbox: %s",
                      sections ? "sections" : "fields", name, buffer_text(&present));
    }
}

/* A client's policy may share a file with the top-level one, and know it by another name. */
static bool is_clients_alone(const struct origin *origin, const struct policy *own,
                             const struct policy *top)
{
    const struct policy_source *source = policy_source_of(own, origin);
    for (size_t i = 0; source && i < top->source_count; i++)
        if (text_equal(top->sources[i].text, source->text))
            return false;
    return is_users(origin);
}

/* The file that sets the field for the client alone, or NULL. */
static const char *clients_file(const struct field *field, const struct policy *own,
                                const struct policy *top)
{
    struct rule entry;
    for (size_t i = 0; field->type == FIELD_CLIENTS && i < own->proxy.client_count; i++)
        if (is_clients_alone(&own->proxy.clients[i].name.origin, own, top))
            return own->proxy.clients[i].name.origin.file;
    for (size_t i = 0; field_entry(field, own, i, &entry); i++)
        if (is_clients_alone(&entry.origin, own, top))
            return entry.origin.file;
    return NULL;
}

static void warn_if_set_by_client(const struct field *field, const struct policy *own,
                                  const struct policy *top, const struct sink *sink)
{
    if (field->type == FIELD_SECTION) {
        for (const struct field *inner = NULL; (inner = field_next(field, inner));)
            warn_if_set_by_client(inner, own, top, sink);
        return;
    }
    const char *file = clients_file(field, own, top);
    if (!file)
        return;
    bool per_client = field_in_section(field_find("proxy.clients"), field_key(field)) != NULL;
    sink_warn(sink, "%s in %s has no effect: only the top-level policy's is used%s", field->name,
              file, per_client ? "; for one client, set it in its entry of proxy.clients" : "");
}

static void warn_of_service_parts(const struct policy *own, const struct policy *top,
                                  const struct sink *sink)
{
    if (policy_project(top) && !top->require_trust.on)
        warn_if_set_by_client(field_find("requireTrust"), own, top, sink);
    if (!text_equal(own->network.parent_proxy.text, top->network.parent_proxy.text))
        warn_if_set_by_client(field_find("network.parentProxy"), own, top, sink);
    warn_if_set_by_client(field_find("network.trustedCAs"), own, top, sink);
    FIELD_EACH (field)
        if (field->scope == SCOPE_SERVICE)
            warn_if_set_by_client(field, own, top, sink);
}

/* Rules that look as if a proxy would apply them. */
static void warn_of_client_policy(const struct client_policy *entry, const struct policy *top,
                                  const struct sink *sink)
{
    const struct policy *policy = &entry->merged;
    const char *name = entry->name ? entry->name : "the policy";
    if (entry->own) {
        warn_of_sandbox_parts(entry->own, name, sink);
        warn_of_service_parts(entry->own, top, sink);
    }
    bool has_command_rules = false;
    FIELD_EACH (field)
        has_command_rules |= field->scope == SCOPE_REMOTE_COMMAND && !field_is_empty(field, policy);
    if (has_command_rules)
        sink_warn(sink,
                  "the ssh rules for commands in %s are not enforced: a proxy sees only the host",
                  name);
}

static void warn_of_unused_authority(const struct policy_proxy *proxy, const struct sink *sink)
{
    for (size_t i = 0; i < proxy->client_count; i++)
        if (proxy->clients[i].certificate_names.count)
            return;
    if (proxy->tls_client_ca.text)
        sink_warn(sink, "proxy.tls.clientCA does not by itself require a client certificate; give "
                        "the entries of proxy.clients certificateNames");
}

void warn_of_unenforced(const struct policy *top, const struct client_policy *entries,
                        const struct sink *sink)
{
    warn_of_sandbox_parts(top, "the policy", sink);
    warn_of_unused_authority(&top->proxy, sink);
    for (const struct client_policy *entry = entries; entry; entry = entry->next) {
        if (entry->own)
            sink_warn_each(sink, &entry->own->warnings);
        warn_of_client_policy(entry, top, sink);
    }
}

void warn_of_hidden_clients(const struct service_config *config, const struct sink *sink)
{
    const struct policy_proxy *proxy = &config->policy->proxy;
    for (size_t i = 0; i < proxy->client_count; i++) {
        AUTO_BUFFER struct buffer where = {0};
        const struct client *hider = config_shadowing_client(config, &config->clients[i]);
        if (!hider)
            continue;
        origin_describe(&proxy->clients[i].name.origin, &where);
        sink_warn(sink,
                  "%s: client \"%s\" is never chosen, since \"%s\" comes first and matches all "
                  "that it does; list the narrower one first",
                  buffer_text(&where), config->clients[i].name, hider->name);
    }
}

#include "cli/learn/learned_policy.h"

#include "base/text.h"
#include <string.h>

/* Drops the comma after the last member, which some JSONC parsers refuse, and adds `text`. */
static void close_with(struct buffer *out, const char *text)
{
    if (text_ends(buffer_text(out), ",\n")) {
        buffer_truncate(out, out->size - strlen(",\n"));
        buffer_add_char(out, '\n');
    }
    buffer_add_text(out, text);
}

static void add_entries(struct buffer *out, const char *comment, const struct strvec *entries,
                        bool quoted)
{
    if (entries->count)
        buffer_printf(out, "      // %s\n", comment);
    for (size_t i = 0; i < entries->count; i++) {
        buffer_add_text(out, "      ");
        (quoted ? text_add_json : buffer_add_text)(out, entries->items[i]);
        buffer_add_text(out, ",\n");
    }
}

static void add_network(const struct learned_policy *learned, struct buffer *out)
{
    bool has_hosts = learned->hosts->count || learned->given_hosts->count;
    if (!has_hosts && !learned->requests->count && !learned->given_ports->count)
        return;
    buffer_add_text(out, "  \"network\": {\n");
    if (has_hosts) {
        buffer_add_text(out, "    \"allowedDomains\": [\n");
        add_entries(out, "It connected to these. Each can receive whatever it can read.",
                    learned->hosts, true);
        add_entries(out, "Given by --allow-local.", learned->given_hosts, true);
        close_with(out, "    ],\n");
    }
    if (learned->requests->count) {
        buffer_add_text(out, "    \"allowedRequests\": [\n");
        add_entries(out, "It sent these, to hosts that are limited to such rules.",
                    learned->requests, true);
        close_with(out, "    ],\n");
    }
    if (learned->given_ports->count) {
        buffer_add_text(out, "    \"allowLocalOutboundPorts\": [\n");
        add_entries(out, "Given by --allow-local.", learned->given_ports, false);
        close_with(out, "    ],\n");
    }
    close_with(out, "  },\n");
}

static void add_filesystem(const struct learned_policy *learned, struct buffer *out)
{
    if (!learned->written->count && !learned->given_writes->count)
        return;
    buffer_add_text(out, "  \"filesystem\": {\n    \"allowWrite\": [\n");
    add_entries(out, "These changed while it ran.", learned->written, true);
    add_entries(out, "Given by --allow-write.", learned->given_writes, true);
    close_with(out, "    ]\n  },\n");
}

static void add_preamble(const struct learned_policy *learned, struct buffer *out)
{
    buffer_add_text(out, LEARNED_POLICY_MARK " ");
    text_add_printable(out, learned->program);
    buffer_add_text(out, ". Delete what you didn't expect.\n");
    if (learned->status)
        buffer_printf(out, "// That run ended with status %d, so this may not be all it needs.\n",
                      learned->status);
    if (learned->denied->count)
        buffer_add_text(out, "//\n// These were denied, and stay so:\n");
    for (size_t i = 0; i < learned->denied->count; i++) {
        const struct denial *denial = &learned->denied->items[i];
        /* The file may be committed, and a command's arguments can hold a secret. */
        size_t length = strcspn(denial->subject, denial->kind == KIND_COMMAND ? " =" : "");
        buffer_printf(out, "//   %s %.*s (%s)\n", verdict_kind_name(denial->kind), (int)length,
                      denial->subject, denial->rule);
    }
}

void learned_policy_describe(const struct learned_policy *learned, struct buffer *out)
{
    strvec_sort(learned->hosts);
    strvec_sort(learned->requests);
    strvec_sort(learned->written);
    add_preamble(learned, out);
    buffer_add_text(out, "{\n");
    if (learned->extends) {
        buffer_add_text(out, "  \"extends\": ");
        buffer_add_text(out, learned->extends);
        buffer_add_text(out, ",\n");
    }
    add_network(learned, out);
    add_filesystem(learned, out);
    close_with(out, "}\n");
}

#include "cli/agents/conversation.h"

#include "base/digest.h"
#include "base/text.h"
#include "launcher/named/name.h"
#include "launcher/sandbox.h"
#include "policy/host_view.h"
#include "policy/query.h"
#include "policy/tools/show.h"

bool conversation_shares_tmp(struct ruleset *ruleset, bool *shares, struct error *error)
{
    AUTO_QUERY_RESULT struct query_result result = {0};
    const struct policy *policy = ruleset->policy;
    struct query query = {KIND_WRITE, "/tmp/picket-any-file", .unsandboxed = true};
    *shares = false;
    if (policy->filesystem.share_tmp.set || policy->limits.tmp_size.value)
        return true;
    if (!policy->network.allow_all_unix_sockets.on && !sandbox_closes_later_sockets(policy))
        return true;
    if (!host_view_take(ruleset, error) || !query_run(ruleset, &query, &result, error))
        return false;
    *shares = verdict_allows(&result.verdict);
    return true;
}

bool conversation_init(struct conversation *conversation, const char *id,
                       const struct policy_request *request, const struct ruleset *ruleset,
                       struct error *error)
{
    AUTO_BUFFER struct buffer text = {0};
    char digest[DIGEST_SIZE];
    struct policy fixed = *ruleset->policy;
    if (strlen(id) > CONVERSATION_ID_MAX || !sandbox_name_is_valid(id))
        return fail(error,
                    "--conversation takes 1 to %d letters, digits, dots, dashes and underscores, "
                    "with no dot or dash first",
                    CONVERSATION_ID_MAX);
    /* A template never changes, and a running sandbox reads no untrusted policy again. */
    conversation->rereads_hosts =
        !ruleset->untrusted && (request->settings || !request->template_name);
    if (conversation->rereads_hosts) {
        fixed.network.allowed_domains = (struct rule_list){0};
        fixed.network.allow_local_outbound_ports = (struct rule_list){0};
    }
    show_policy(&fixed, &text);
    buffer_printf(&text, PICKET_VERSION " %d %s\n%s", ruleset->untrusted, ruleset->context.cwd,
                  ruleset_path_start(ruleset));
    if (text.failed)
        return fail_memory(error);
    digest_text(text.data, digest);
    text_format(conversation->sandbox, sizeof conversation->sandbox, "%s-%.12s", id, digest);
    return true;
}

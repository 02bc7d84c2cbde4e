/* `config plan` on macOS. */
#include "launcher/sandbox.h"

#include "base/text.h"
#include "launcher/limit_text.h"
#include "launcher/seatbelt/gaps.h"
#include "policy/fs/fs_rules.h"
#include "policy/net/net_rules.h"

#define UNENFORCED "NOT ENFORCED on macOS"

static void describe_files(const struct fs_rules *rules, struct buffer *out)
{
    AUTO_STRVEC struct strvec places = {0};
    buffer_add_text(out, rules->reads_need_grant ? "readable: only what is granted\n"
                                                 : "readable: all that is not denied\n");
    fs_writable_paths(rules, &places);
    strvec_add(&places, "a temporary folder of the run's own");
    for (size_t i = 0; i < places.count; i++)
        text_add_line(out, "writable: ", places.items[i]);
    buffer_add_text(out, "every rule is in the profile, which --platform macos prints\n");
    out->failed |= places.failed;
}

bool sandbox_closes_later_sockets(const struct policy *policy)
{
    return !policy->network.allow_all_unix_sockets.on;
}

bool sandbox_describe(const struct ruleset *ruleset, const struct sink *sink,
                      struct sandbox_description *out, struct error *error)
{
    buffer_printf(&out->network, "network: the host's; %s\n",
                  net_rules_mode(ruleset->network) == NET_HOST
                      ? "only clients that obey the proxy variables are filtered"
                      : "only clients that obey the proxy variables get out");
    describe_files(ruleset->filesystem, &out->filesystem);
    limits_describe(&ruleset->policy->limits, UNENFORCED, UNENFORCED, UNENFORCED, &out->limits);
    return seatbelt_tell_gaps(ruleset, NULL, sink, error);
}

#include "proxy/service/privdrop.h"

#include "base/text.h"
#include "proxy/service/platform.h"
#include <pwd.h>
#include <string.h>
#include <unistd.h>

/* A numeric user needs no passwd entry, which containers often lack. */
bool privdrop_find(struct privdrop *privdrop, const struct policy_proxy *proxy,
                   const struct sink *sink, struct error *error)
{
    *privdrop = (struct privdrop){geteuid() == 0, geteuid(), getegid()};
    if (!privdrop->started_as_root && !proxy->user.text)
        return true;
    const char *name = proxy->user.text ? proxy->user.text : "nobody";
    const struct passwd *entry = getpwnam(name);
    uint64_t number = 0;
    bool known = entry || text_number(name, strlen(name), INT32_MAX, &number);
    uid_t user = entry ? entry->pw_uid : (uid_t)number;
    if (!privdrop->started_as_root) {
        if (!known || user != privdrop->user)
            sink_warn(sink, "proxy.user has no effect, since only root can become another user");
        return true;
    }
    if (!known)
        return fail(error, "there is no user \"%.80s\"; set proxy.user to an account to run as",
                    name);
    privdrop->user = user;
    privdrop->group = entry ? entry->pw_gid : (gid_t)number;
    return true;
}

bool privdrop_apply(const struct privdrop *privdrop, struct error *error)
{
    return platform_become(privdrop->user, privdrop->group, error) ||
           fail_within(error, "can't run as user %u; set proxy.user to another account",
                       (unsigned)privdrop->user);
}

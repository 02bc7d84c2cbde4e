#include "launcher/named/name.h"

#include "base/ascii.h"
#include "base/digest.h"
#include "base/text.h"
#include "launcher/control_socket.h"
#include "policy/project.h"

bool sandbox_name_is_valid(const char *text)
{
    size_t size = strspn(text, ALPHANUMERIC "_.-");
    return strspn(text, ALPHANUMERIC "_") && !text[size] && size <= SANDBOX_NAME_MAX;
}

bool sandbox_name_init(struct sandbox_name *name, const char *text, const struct context *context,
                       struct error *error)
{
    char whole[sizeof name->text + PATH_MAX], digest[DIGEST_SIZE];
    if (!control_socket_is_supported())
        return fail(error, "named sandboxes need Linux; run the commands that must share a sandbox "
                           "from one script or shell");
    if (!sandbox_name_is_valid(text) || !text_copy(name->text, sizeof name->text, text))
        return fail(error,
                    "\"%.80s\" can't name a sandbox: use 1 to %d letters, digits, dots, dashes and "
                    "underscores, with no dot or dash first",
                    text, SANDBOX_NAME_MAX);
    project_root(context, name->project);
    text_format(whole, sizeof whole, "%s%s", name->text, name->project);
    digest_text(whole, digest);
    text_format(name->key, sizeof name->key, SANDBOX_KEY_PREFIX "%.32s", digest);
    return true;
}

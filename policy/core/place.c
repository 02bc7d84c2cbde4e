#include "policy/core/place.h"

#include "base/path.h"
#include "base/process.h"
#include "base/text.h"
#include <pwd.h>
#include <string.h>
#include <unistd.h>

/* A relative value is ignored, as the XDG specification says. */
static bool folder_from_variable(const struct place *place, const char *name, char out[PATH_MAX])
{
    const char *value = place_variable(place, name);
    if (!value || value[0] != '/' || !text_copy(out, PATH_MAX, value))
        return false;
    path_clean(out);
    return true;
}

static void find_home(struct place *place)
{
    char storage[4096];
    struct passwd entry, *found = NULL;
    if (folder_from_variable(place, "HOME", place->home))
        return;
    if (getpwuid_r(getuid(), &entry, storage, sizeof storage, &found) == 0 && found &&
        found->pw_dir[0] == '/' && text_copy(place->home, PATH_MAX, found->pw_dir))
        path_clean(place->home);
    else
        place->home[0] = '\0';
}

static void find_xdg_folder(const struct place *place, const char *name, const char *in_home,
                            char out[PATH_MAX])
{
    if (!folder_from_variable(place, name, out) &&
        !(place->home[0] && path_join(out, place->home, in_home)))
        out[0] = '\0';
}

bool place_init(struct place *place, const char *cwd, const char *const *environment,
                struct error *error)
{
    place->environment = environment ? environment : process_environment();
    if (!(cwd ? realpath(cwd, place->cwd) : getcwd(place->cwd, PATH_MAX)))
        return fail_errno(error, "can't use %s as the working directory",
                          cwd ? cwd : "this folder");
    find_home(place);
    find_xdg_folder(place, "XDG_CONFIG_HOME", ".config", place->config_home);
    find_xdg_folder(place, "XDG_STATE_HOME", ".local/state", place->state);
    if (place->state[0] && !path_join(place->state, place->state, "picket"))
        return fail(error, "the path of the state folder is too long; set XDG_STATE_HOME");
    if (!process_program(place->program))
        place->program[0] = '\0';
    return true;
}

#include "policy/fs/fs_scan.h"

#include "base/path.h"
#include "base/text.h"
#include "policy/fs/fs_set.h"
#include <dirent.h>
#include <errno.h>
#include <string.h>
#include <sys/stat.h>

#define SHALLOW_ENTRIES 1000
/* The targets of symlinks may hold more symlinks. This limits how many levels are followed. */
#define MAX_ROUNDS 8

struct scan_matcher {
    const struct fs_rule *rule;
    glob_state state;
    struct fs_bloom last; /* of the glob's last part */
};

struct scan_walk {
    struct fs_rules *rules;
    const struct fs_scan *scan;
    struct fs_rules targets; /* rules for the targets of symlinks, to be scanned next */
    struct error *error;
    char path[PATH_MAX];
    unsigned depth;
};

static bool walk_folder(struct scan_walk *walk, const struct scan_matcher *matchers, size_t count);

static bool report_found(const struct scan_walk *walk, enum fs_found what,
                         const struct fs_rule *rule)
{
    return !walk->scan->found || walk->scan->found(walk->scan->context, what, rule, walk->path);
}

/* A grant never follows a symlink that a wildcard matched: an earlier run may have planted it. */
static bool follow_link(struct scan_walk *walk, const struct fs_rule *rule, glob_state advanced)
{
    if (rule->effect > FS_DENY_WRITE || rule->flags & FS_GITFILE)
        return true;
    FS_EACH (exception, walk->rules, FS_EXCEPT_READ, FS_EXCEPT_WRITE)
        if (fs_lifts(exception, rule) && fs_covers(exception, walk->path))
            return true;
    for (size_t i = 0; i <= rule->glob.count; i++) {
        struct fs_glob rest = {rule->glob.parts + i, rule->glob.count - i};
        if (advanced >> i & 1 &&
            !fs_set_add_resolved(&walk->targets, rule, walk->path, rest, walk->error))
            return false;
    }
    return true;
}

static unsigned char type_of(const char *path)
{
    struct stat status;
    if (lstat(path, &status) != 0)
        return DT_UNKNOWN;
    return S_ISDIR(status.st_mode) ? DT_DIR : S_ISLNK(status.st_mode) ? DT_LNK : DT_REG;
}

/* Advances each matcher over the entry at walk->path. `next` has room for `count` matchers. */
static bool step_matchers(struct scan_walk *walk, const struct scan_matcher *matchers, size_t count,
                          struct scan_matcher *next, unsigned char type)
{
    const char *name = path_base(walk->path);
    size_t alive = 0, length = strlen(name);
    bool enter = type == DT_DIR;
    /* Most entries are files, which matter only to a glob whose last part may match them. */
    bool is_leaf = type != DT_DIR && type != DT_LNK;
    struct fs_bloom bloom = fs_bloom_of_path(name);
    for (size_t i = 0; i < count; i++) {
        if (is_leaf && !fs_bloom_holds(bloom, matchers[i].last))
            continue;
        const struct fs_rule *rule = matchers[i].rule;
        glob_state advanced, state = glob_step(&rule->glob, matchers[i].state, name, length,
                                               rule->flags & FS_FOLD, &advanced);
        if (type == DT_LNK && advanced && !follow_link(walk, rule, advanced))
            return false;
        if (glob_matched(&rule->glob, state))
            enter &= report_found(walk, FS_FOUND_MATCH, rule);
        else if (walk->scan->shallow ? advanced : state)
            next[alive++] = (struct scan_matcher){rule, walk->scan->shallow ? advanced : state,
                                                  matchers[i].last};
    }
    return !enter || !alive || walk_folder(walk, next, alive);
}

static bool visit_entry(struct scan_walk *walk, const struct scan_matcher *matchers, size_t count,
                        struct scan_matcher *next, const char *name, unsigned char type)
{
    if (text_equal(name, ".") || text_equal(name, ".."))
        return true;
    if (!path_join(walk->path, walk->path, name)) {
        report_found(walk, FS_FOUND_CLOSED, matchers->rule);
        return true;
    }
    if (type == DT_UNKNOWN && (type = type_of(walk->path)) == DT_UNKNOWN && errno == EACCES)
        report_found(walk, FS_FOUND_CLOSED, matchers->rule);
    /* Without a `found` callback, only symlinks and folders matter. */
    bool matters = walk->scan->found ? type != DT_UNKNOWN : type == DT_DIR || type == DT_LNK;
    bool ok = !matters || step_matchers(walk, matchers, count, next, type);
    path_up(walk->path);
    return ok;
}

/* If a folder can't be listed to its end, the literal names in the rules are still tried. */
static bool visit_named(struct scan_walk *walk, const struct scan_matcher *matchers, size_t count,
                        struct scan_matcher *next)
{
    for (size_t i = 0; i < count; i++) {
        const struct fs_glob *glob = &matchers[i].rule->glob;
        for (size_t part = 0; part < glob->count; part++)
            if (matchers[i].state >> part & 1 && !strpbrk(glob->parts[part], "*?[\\") &&
                !visit_entry(walk, &matchers[i], 1, next, glob->parts[part], DT_UNKNOWN))
                return false;
    }
    return true;
}

static bool read_folder(struct scan_walk *walk, DIR *folder, const struct scan_matcher *matchers,
                        size_t count, struct scan_matcher *next)
{
    for (size_t seen = 0; !walk->scan->shallow || seen < SHALLOW_ENTRIES; seen++) {
        errno = 0;
        const struct dirent *entry = readdir(folder);
        if (!entry && errno)
            report_found(walk, FS_FOUND_CLOSED, matchers->rule);
        if (!entry)
            return true;
        if (!visit_entry(walk, matchers, count, next, entry->d_name, entry->d_type))
            return false;
    }
    return visit_named(walk, matchers, count, next);
}

static bool walk_folder(struct scan_walk *walk, const struct scan_matcher *matchers, size_t count)
{
    if (fs_is_sandbox_private(walk->rules, walk->path) && walk->depth &&
        !fs_reaches_into(walk->rules, FS_SHOW, walk->path))
        return true;
    AUTO_FREE struct scan_matcher *next = calloc(count, sizeof *next);
    if (!next)
        return fail_memory(walk->error);
    errno = ELOOP;
    DIR *folder = walk->depth < FS_SCAN_MAX_DEPTH ? opendir(walk->path) : NULL;
    if (!folder && (errno == ENOENT || errno == ENOTDIR))
        return true;
    if (!folder && errno != EACCES && errno != ELOOP && !walk->scan->shallow)
        return fail_errno(walk->error, "can't search %s for \"%s\"", walk->path,
                          matchers->rule->source.text);
    if (!folder)
        return !report_found(walk, FS_FOUND_CLOSED, matchers->rule) ||
               visit_named(walk, matchers, count, next);
    walk->depth++;
    bool ok = read_folder(walk, folder, matchers, count, next);
    walk->depth--;
    closedir(folder);
    return ok;
}

/* Sorts by base, then by effect. An unsearchable folder is reported with the first rule that
 * reaches it, so the strictest must come first. */
static int by_base(const void *left, const void *right)
{
    const struct fs_rule *a = ((const struct scan_matcher *)left)->rule;
    const struct fs_rule *b = ((const struct scan_matcher *)right)->rule;
    int order = strcmp(a->base, b->base);
    return order ? order : (int)a->effect - (int)b->effect;
}

static void visit_plain(struct scan_walk *walk, const struct fs_rule *rule)
{
    struct stat status;
    text_copy(walk->path, PATH_MAX, rule->base);
    if (lstat(walk->path, &status) == 0)
        report_found(walk, FS_FOUND_MATCH, rule);
    else if (errno == EACCES)
        report_found(walk, FS_FOUND_CLOSED, rule);
}

static struct scan_matcher start_matcher(const struct fs_rule *rule)
{
    struct fs_glob last = {rule->glob.parts + rule->glob.count - 1, 1};
    return (struct scan_matcher){rule, glob_start(&rule->glob), fs_bloom_of_glob("/", &last)};
}

static bool scan_rules(struct scan_walk *walk, const struct fs_rule *items, size_t item_count)
{
    AUTO_FREE struct scan_matcher *matchers = calloc(item_count + 1, sizeof *matchers);
    size_t count = 0;
    if (!matchers)
        return fail_memory(walk->error);
    for (const struct fs_rule *rule = items; rule < items + item_count; rule++) {
        if (!(walk->scan->effects >> rule->effect & 1) || rule->link_length ||
            rule->flags & FS_SANDBOX_PRIVATE || (rule->flags & FS_GITFILE && !walk->scan->found))
            continue;
        if (rule->glob.count)
            matchers[count++] = start_matcher(rule);
        else if (walk->scan->found)
            visit_plain(walk, rule);
    }
    qsort(matchers, count, sizeof *matchers, by_base);
    for (size_t start = 0, end = 0; start < count; start = end) {
        do
            end++;
        while (end < count && text_equal(matchers[start].rule->base, matchers[end].rule->base));
        text_copy(walk->path, PATH_MAX, matchers[start].rule->base);
        if (!walk_folder(walk, matchers + start, end - start))
            return false;
    }
    return true;
}

static bool already_has(const struct fs_rules *rules, const struct fs_rule *rule)
{
    for (const struct fs_rule *other = rules->items; other < rules->items + rules->count; other++)
        if (other->glob.parts == rule->glob.parts && text_equal(other->base, rule->base))
            return true;
    return false;
}

/* Moves the new rules for symlinks' targets to the end of the set. */
static bool adopt_targets(struct scan_walk *walk)
{
    bool ok = true;
    for (size_t i = 0; ok && i < walk->targets.count; i++) {
        const struct fs_rule *rule = &walk->targets.items[i];
        ok = already_has(walk->rules, rule) ||
             fs_set_add(walk->rules, rule, rule->base, rule->glob, walk->error);
    }
    walk->targets.items = NULL;
    walk->targets.count = 0;
    return ok;
}

bool fs_scan(struct fs_rules *rules, const struct fs_scan *scan, struct error *error)
{
    struct scan_walk walk = {.rules = rules, .scan = scan, .error = error};
    size_t scanned = 0, before = rules->count;
    bool ok = true;
    for (unsigned round = 0; ok && round < MAX_ROUNDS && scanned < rules->count; round++) {
        size_t start = scanned;
        scanned = rules->count;
        ok = scan_rules(&walk, rules->items + start, scanned - start) && adopt_targets(&walk);
    }
    arena_free(&walk.targets.arena);
    if (ok && scanned < rules->count)
        return fail(error,
                    "\"%s\" leads to %s through a chain of %d symlinks, which is more than picket "
                    "follows; remove one of them",
                    rules->items[scanned].source.text, rules->items[scanned].base, MAX_ROUNDS);
    return ok && (rules->count == before || fs_set_sort(rules, error));
}

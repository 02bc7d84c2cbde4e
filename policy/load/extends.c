#include "policy/load/extends.h"

#include "base/fd.h"
#include "base/file.h"
#include "base/path.h"
#include "base/text.h"
#include "policy/core/rule_path.h"
#include "policy/load/discover.h"
#include "policy/load/merge.h"
#include "policy/load/rule_list.h"
#include "policy/load/templates.h"
#include <errno.h>
#include <fcntl.h>
#include <string.h>

/* One document that is being loaded. Following `child` leads back to the first one. */
struct frame {
    const struct frame *child; /* the one that extends it */
    struct policy_source source;
    struct stat status; /* of a file; otherwise zero */
    struct jsonc document;
    const struct jsonc_node *extends; /* the parent that is being loaded */
};

static bool load_file(const struct extends *loader, struct frame *frame, const char *draft);
static bool load_templates(const struct extends *loader, const struct frame *child,
                           const char *names);

/* Adds to the error the position of the `extends` that named this document, if one did. */
static bool fail_at_extends(const struct extends *loader, const struct frame *child)
{
    if (child) {
        error_prefix(loader->error, "extends");
        (void)jsonc_fail_at(&child->document, child->extends->at, loader->error);
    }
    return false;
}

static size_t depth_of(const struct frame *frame)
{
    return frame->child ? depth_of(frame->child) + 1 : 0;
}

static bool load_base(const struct extends *loader, const struct frame *child)
{
    char path[PATH_MAX];
    if (loader->is_managed) {
        error_set(loader->error, "the managed policy can't extend a user's");
        return fail_at_extends(loader, child);
    }
    return !discover_user(loader->context, path) ||
           load_file(loader, &(struct frame){child, {SOURCE_USER, path, .of_user = true}}, NULL);
}

/* A backslash also separates components, since the policy may have been written on Windows. */
static bool parent_path(const struct extends *loader, const struct frame *child,
                        char path[PATH_MAX])
{
    char name[PATH_MAX];
    bool fits = text_copy(name, sizeof name, child->extends->text);
    for (char *slash = name; (slash = strchr(slash, '\\'));)
        *slash = '/';
    const struct rule parent = {name, {child->source.name}};
    return fits ? rule_path(&parent, loader->context, path, loader->error)
                : fail(loader->error, "the path is too long");
}

static bool load_parent(const struct extends *loader, const struct frame *frame)
{
    char path[PATH_MAX];
    const char *name = jsonc_string(frame->extends);
    if (!name || !*name) {
        error_set(loader->error,
                  "expected a template, a path or \"@base\", or a list of them, not %s",
                  name ? "an empty string" : jsonc_type_name(frame->extends->type));
        return fail_at_extends(loader, frame);
    }
    if (depth_of(frame) >= POLICY_MAX_EXTENDS) {
        error_set(loader->error, "the chain is too deep; the limit is %d levels",
                  POLICY_MAX_EXTENDS);
        return fail_at_extends(loader, frame);
    }
    if (text_equal(name, "@base"))
        return load_base(loader, frame);
    if (*name != '.' && !strpbrk(name, "/\\"))
        return load_templates(loader, frame, name);
    if (!parent_path(loader, frame, path))
        return fail_at_extends(loader, frame);
    path_clean(path);
    struct frame parent = {frame, {SOURCE_EXTENDED, path, .of_user = frame->source.of_user}};
    return load_file(loader, &parent, NULL);
}

static bool load_parents(const struct extends *loader, struct frame *frame)
{
    const struct jsonc_node *extends = jsonc_member_any_case(frame->document.root, "extends");
    if (!extends || extends->type == JSONC_NULL || text_equal(jsonc_string(extends), ""))
        return true;
    frame->extends = extends;
    if (extends->type != JSONC_ARRAY)
        return load_parent(loader, frame);
    if (extends->count > POLICY_MAX_PARENTS) {
        error_set(loader->error, "there are too many parents; the limit is %d", POLICY_MAX_PARENTS);
        return fail_at_extends(loader, frame);
    }
    for (frame->extends = extends->first; frame->extends; frame->extends = frame->extends->next)
        if (!load_parent(loader, frame) && (!loader->files || loader->error->code == ENOMEM))
            return false;
    return true;
}

static bool add_source(struct policy *policy, struct policy_source source, struct error *error)
{
    if (policy->source_count == POLICY_MAX_SOURCES)
        return fail(error,
                    "%s exceeds the limit of %d files and templates in one policy; merge some",
                    source.name, POLICY_MAX_SOURCES);
    struct policy_source *sources =
        arena_grow(&policy->arena, policy->sources, policy->source_count, sizeof source);
    if (!sources || !source.name || !source.text)
        return fail_memory(error);
    sources[policy->source_count++] = source;
    policy->sources = sources;
    return true;
}

static bool merge_users_always(const struct extends *loader, struct merge merge,
                               struct policy_source source, bool has_always)
{
    merge.policy = &loader->always->rules;
    merge.policy->arena = loader->policy->arena;
    merge.origin.managed = true;
    merge.origin.file = arena_printf(&merge.policy->arena, ALWAYS_ORIGIN "%s", source.name);
    source.kind = SOURCE_MANAGED;
    bool merged =
        (merge.origin.file || fail_memory(merge.error)) &&
        (!loader->skip_templates || merge_warn_near_always(&merge)) &&
        (!has_always || (add_source(merge.policy, source, merge.error) && merge_always(&merge)));
    loader->policy->arena = merge.policy->arena;
    return merged;
}

static bool take_always(const struct extends *loader, const struct merge *merge,
                        struct policy_source source)
{
    const struct jsonc_node *node = jsonc_member_any_case(merge->document->root, "always");
    bool has_always = node && node->type != JSONC_NULL;
    if (source.kind == SOURCE_USER)
        loader->always->require_trust = loader->policy->require_trust;
    if (source.of_user)
        return merge_users_always(loader, *merge, source, has_always);
    if (!has_always)
        return true;
    struct rule file = {source.name, {source.name, node->key_at.line, node->key_at.column}};
    return rule_list_add(&loader->always->misplaced, &loader->policy->arena, file) ||
           fail_memory(loader->error);
}

static bool merge_with_parents(const struct extends *loader, struct frame *frame)
{
    struct arena *arena = &loader->policy->arena;
    struct policy_source source = frame->source;
    if (!load_parents(loader, frame))
        return false;
    if (loader->files)
        return true;
    if (source.kind != SOURCE_TEMPLATE) {
        source.name = arena_text(arena, source.name);
        source.text = arena_text(arena, buffer_text(&frame->document.text));
    }
    const struct merge merge = {
        .policy = loader->policy,
        .document = &frame->document,
        .origin = {arena_text(arena, frame->document.name), .managed = loader->is_managed},
        .error = loader->error,
        .context = loader->context,
        .managed = loader->managed,
        .always = &loader->always->rules,
    };
    if (!merge.origin.file || !source.name)
        return fail_memory(loader->error);
    return add_source(loader->policy, source, loader->error) && merge_document(&merge) &&
           take_always(loader, &merge, source);
}

static bool load_text(const struct extends *loader, struct frame *frame, const char *name,
                      const char *bytes, size_t size)
{
    bool loaded = jsonc_parse(&frame->document, name, bytes, size, loader->error) &&
                  merge_with_parents(loader, frame);
    jsonc_free(&frame->document);
    return loaded;
}

static bool has_template(const struct policy *policy, const struct policy_template *template)
{
    for (size_t i = 0; i < policy->source_count; i++)
        if (policy->sources[i].text == template->text)
            return true;
    return false;
}

static bool load_template(const struct extends *loader, const struct frame *child, const char *name)
{
    char label[64];
    const struct policy_template *template = template_find(name, loader->error);
    if (!template && child && strchr(name, '.'))
        error_set(loader->error, "%s; for a file, write \"./%.100s\"", loader->error->text, name);
    if (!template)
        return fail_at_extends(loader, child);
    if (loader->skip_templates || has_template(loader->policy, template))
        return true;
    text_format(label, sizeof label, TEMPLATE_ORIGIN "%s", template->name);
    struct frame frame = {
        child, {SOURCE_TEMPLATE, template->name, template->text, child && child->source.of_user}};
    return load_text(loader, &frame, label, template->text, strlen(template->text));
}

static bool load_templates(const struct extends *loader, const struct frame *child,
                           const char *names)
{
    for (size_t count = 0; count < POLICY_MAX_PARENTS; count++) {
        char name[128];
        size_t length = strcspn(names, ",");
        text_format(name, sizeof name, "%.*s", (int)(length < 100 ? length : 100), names);
        if (!load_template(loader, child, name))
            return false;
        if (!names[length])
            return true;
        names += length + 1 + strspn(names + length + 1, " ");
    }
    error_set(loader->error, "there are too many templates; the limit is %d", POLICY_MAX_PARENTS);
    return fail_at_extends(loader, child);
}

static bool check_no_cycle(const struct frame *frame, struct error *error)
{
    for (const struct frame *child = frame->child; child; child = child->child)
        if (child->status.st_ino == frame->status.st_ino &&
            child->status.st_dev == frame->status.st_dev)
            return fail(error, "circular extends: %s extends itself", frame->source.name);
    return true;
}

/* Only a file named by --settings may be a pipe, or skip the check of its owner. */
static bool read_file(struct frame *frame, struct buffer *bytes, struct error *error)
{
    const char *path = frame->source.name;
    bool named = frame->source.kind == SOURCE_SETTINGS;
    AUTO_FD int fd = open(path, O_RDONLY | O_CLOEXEC | O_NOCTTY | (named ? 0 : O_NONBLOCK));
    if (fd < 0 && errno == ENOENT && discover_exists(path))
        return fail(error, "can't read %s: it is a dangling symlink", path);
    if (fd < 0 && errno == ENOENT)
        return fail(error, "%sfile not found: %s", named ? "settings " : "", path);
    if (fd < 0 || fstat(fd, &frame->status) != 0)
        return fail_errno(error, "can't read %s", path);
    if (!named && !S_ISREG(frame->status.st_mode))
        return fail(error, "can't read %s: it is not a regular file", path);
    if (!check_no_cycle(frame, error) ||
        (!named && !discover_check_owner(path, &frame->status, error)))
        return false;
    return file_read_fd(fd, JSONC_MAX_BYTES, bytes, error) ||
           fail_within(error, "can't read %s", path);
}

static bool list_file(const struct extends *loader, const char *path)
{
    struct arena *arena = &loader->policy->arena;
    struct rule file = {arena_text(arena, path)};
    if (file.text && rule_list_add(loader->files, arena, file))
        return true;
    errno = ENOMEM;
    return fail_errno(loader->error, "can't load %s", path);
}

/* A file that is reached again as one of the user's is loaded again, or its `always` would be lost.
 * A list of files stops growing once the chain is too long to load. */
static bool is_loaded(const struct extends *loader, const struct policy_source *source)
{
    const struct policy *policy = loader->policy;
    if (loader->files)
        return loader->files->count > POLICY_MAX_SOURCES ||
               rule_list_has(loader->files, source->name);
    for (size_t i = 0; i < policy->source_count; i++)
        if (text_equal(policy->sources[i].name, source->name) &&
            policy->sources[i].of_user == source->of_user)
            return true;
    return false;
}

static bool load_file(const struct extends *loader, struct frame *frame, const char *draft)
{
    AUTO_BUFFER struct buffer bytes = {0};
    if (is_loaded(loader, &frame->source))
        return true;
    if (loader->files && !list_file(loader, frame->source.name))
        return false;
    if (loader->is_managed)
        frame->source.kind = SOURCE_MANAGED;
    if (draft)
        return load_text(loader, frame, frame->source.name, draft, strlen(draft));
    if (!read_file(frame, &bytes, loader->error))
        return fail_at_extends(loader, frame->child);
    return load_text(loader, frame, frame->source.name, bytes.data, bytes.size);
}

bool extends_load_file(const struct extends *loader, struct policy_source source)
{
    return load_file(loader, &(struct frame){.source = source}, source.text) ||
           (loader->files && loader->error->code != ENOMEM);
}

/* A list counts as one more template, which extends the others. Whatever names the policy of a run,
 * as a suggestion does, then names the whole list. */
bool extends_load_templates(const struct extends *loader, const char *names)
{
    if (!load_templates(loader, NULL, names))
        return false;
    if (!strchr(names, ','))
        return true;
    struct policy_source list = {SOURCE_TEMPLATE, arena_text(&loader->policy->arena, names), ""};
    return list.name ? add_source(loader->policy, list, loader->error) : fail_memory(loader->error);
}

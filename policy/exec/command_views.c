#include "policy/exec/command_views.h"

#include "base/path.h"
#include "base/text.h"
#include "policy/exec/shell/wrappers.h"
#include <string.h>

/* In general a file's extension is part of its name: shutdown.sh is not `shutdown`. */
static const struct {
    const char *name, *files;
} entry_points[] = {
    {"npm", "npm-cli.js npm.js"},
    {"npx", "npx-cli.js npx.js"},
    {"pnpm", "pnpm.cjs pnpm.js pnpm.mjs"},
    {"yarn", "yarn.js yarn.cjs yarnpkg"},
};

static void add_view(struct command_views *views, struct arena *arena, struct command_view view);

/* Adds a copy of the view whose first word is replaced by the `count` words of `front`. The first
 * of those gives the name. */
static void add_with_front(struct command_views *views, struct arena *arena,
                           struct command_view view, const char *const *front, size_t count)
{
    struct shell_word *words = arena_alloc(arena, view.count + count, sizeof *words);
    if (!words) {
        views->failed = true;
        return;
    }
    for (size_t i = 0; i < count; i++)
        words[i] = (struct shell_word){front[i], view.words[0].unknown};
    memcpy(words + count, view.words + 1, (view.count - 1) * sizeof *words);
    view.name = path_base(front[0]);
    view.words = words;
    view.count += count - 1;
    add_view(views, arena, view);
}

static void add_what_it_runs(struct command_views *views, struct arena *arena,
                             struct command_view view)
{
    struct run_target target = wrapper_target(view.name, view.words, view.count);
    bool applet = target.kind == RUNS_WORDS && target.flags & WRAPPER_MULTI_CALL;
    if (target.kind != RUNS_FILE && !applet)
        return;
    view.name = path_base(applet ? view.words[target.first].text : target.text);
    view.words += target.first;
    view.count -= target.first;
    view.offset += target.first;
    add_view(views, arena, view);
}

static bool is_known(const struct command_views *views, const struct command_view *view)
{
    for (size_t i = 0; i < views->count; i++)
        if (views->items[i].words == view->words && text_equal(views->items[i].name, view->name))
            return true;
    return false;
}

static void add_view(struct command_views *views, struct arena *arena, struct command_view view)
{
    for (size_t i = 0; i < COUNT_OF(entry_points); i++)
        if (word_listed(entry_points[i].files, view.name))
            view.name = entry_points[i].name;
    if (is_known(views, &view))
        return;
    if (views->count == COMMAND_MAX_VIEWS) {
        views->failed = true;
        return;
    }
    views->items[views->count++] = view;
    if (text_starts(view.name, "git-"))
        add_with_front(views, arena, view, (const char *const[]){"git", view.name + 4}, 2);
    else
        add_what_it_runs(views, arena, view);
}

static struct command_view view_named(const struct shell_command *command, const char *path,
                                      bool vouches)
{
    return (struct command_view){path_base(path), command->words, command->count, 0, vouches};
}

void views_of_command(struct command_views *views, struct arena *arena,
                      const struct shell_command *command)
{
    views->count = 0;
    views->failed = false;
    add_view(views, arena, view_named(command, command->words[0].text, true));
}

/* The kernel passes all that follows the interpreter as one argument. */
static void add_interpreter(struct command_views *views, struct arena *arena,
                            const struct shell_command *command, const struct command_exec *exec)
{
    char *program = arena_text(arena, exec->interpreter + strspn(exec->interpreter, " \t"));
    if (!program) {
        views->failed = true;
        return;
    }
    char *end = program + strcspn(program, " \t");
    const char *argument = end + strspn(end, " \t");
    const char *front[] = {program, *argument ? argument : exec->path, exec->path};
    size_t count = *argument ? 3 : 2;
    *end = '\0';
    add_with_front(views, arena, view_named(command, program, false), front, count);
}

/* A multi-call program such as BusyBox acts on argv[0], whatever its file is called. For any other
 * program the caller can choose argv[0] freely, so that name counts against the program but never
 * in its favour. */
void views_of_exec(struct command_views *views, struct arena *arena,
                   const struct shell_command *command, const struct command_exec *exec)
{
    const char *given = command->words[0].text + (command->words[0].text[0] == '-');
    const char *real = path_base(exec->real_path);
    views->count = 0;
    views->failed = false;
    if (wrapper_is_multi_call(real) && !text_starts(real, "ld")) {
        add_view(views, arena, view_named(command, given, true));
        return;
    }
    add_view(views, arena, view_named(command, *exec->path ? exec->path : real, true));
    if (!text_equal(real, "git") || !text_starts(path_base(given), "git-"))
        add_view(views, arena, view_named(command, real, true));
    add_view(views, arena, view_named(command, given, false));
    if (exec->interpreter)
        add_interpreter(views, arena, command, exec);
}

bool view_format(const struct command_view *view, char out[COMMAND_TEXT_SIZE])
{
    AUTO_BUFFER struct buffer text = {0};
    bool as_written = text_equal(path_base(view->words[0].text), view->name) && !view->offset;
    for (size_t i = 0; i < view->count && text.size < COMMAND_TEXT_SIZE; i++) {
        const char *word = i || as_written ? view->words[i].text : view->name;
        if (i)
            buffer_add_char(&text, ' ');
        if (view->words[i].unknown)
            buffer_add_text(&text, word);
        else
            text_add_shell(&text, word);
    }
    if (text_copy(out, COMMAND_TEXT_SIZE, buffer_text(&text)))
        return !text.failed;
    text_copy(out + COMMAND_TEXT_SIZE - 4, 4, "...");
    return false;
}

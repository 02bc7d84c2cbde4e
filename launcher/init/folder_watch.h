/* Reports the folders in which an entry was created, removed or renamed. One watch per process.
 *
 * It uses dnotify (F_NOTIFY), not inotify. inotify's instances and watches are limited per user and
 * shared with editors, and closing an instance delays the exit by milliseconds. dnotify costs one
 * descriptor per folder, but names only the folder, so the caller has to look at what changed. */
#pragma once

#include "base/error.h"
#include "base/strvec.h"

#define FOLDER_WATCH_MAX 8192

struct folder_watch {
    int events; /* readable once a folder has changed */
    struct watched_folder *folders;
    size_t count;
};

/* The process must have one thread, and every signal blocked. The watch lasts until it exits. */
bool folder_watch_open(struct folder_watch *watch, struct error *error) MUST_USE;
bool folder_watch_has(const struct folder_watch *watch, const char *path);
/* Starts to watch a folder. On failure the cause is in errno, EMFILE if there are too many. */
bool folder_watch_add(struct folder_watch *watch, const char *path) MUST_USE;
/* Stops watching each subfolder of `parent` that has gone or been replaced, and all below it. */
void folder_watch_prune(struct folder_watch *watch, const char *parent);
/* Adds the path of each folder that has changed since the last call. */
void folder_watch_read(struct folder_watch *watch, struct strvec *changed);
/* Adds the path of every watched folder. */
void folder_watch_list(const struct folder_watch *watch, struct strvec *paths);

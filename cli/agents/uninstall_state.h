/* Lets uninstalling restore the settings byte for byte. Removing a hook also removes the containers
 * that it leaves empty, but some of those may be the user's, such as `"hooks": {}`. So installing
 * saves a note in picket's state: the difference between the original file and what removal will
 * give. The note holds no other part of the file. */
#pragma once

#include "base/buffer.h"
#include "policy/core/context.h"

/* `original` is NULL if there was no file. A failure loses only the note, and so is silent. */
void uninstall_state_note(const struct context *context, const char *path, const char *original,
                          const char *stripped);
/* Restores the noted difference and returns true, unless the text has changed since the note. */
bool uninstall_state_restore(const struct context *context, const char *path, struct buffer *text);
void uninstall_state_forget(const struct context *context, const char *path);

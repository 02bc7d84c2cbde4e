/* Removing a hook also removes the containers that it leaves empty, and can't tell which of them
 * were the user's, as in `"hooks": {}`. So installing notes, in picket's state, how the file
 * differed from what removal will give. The note holds that difference and no more of the file. */
#pragma once

#include "base/buffer.h"
#include "policy/core/context.h"

/* `original` is NULL if there was no file. A failure loses only the note, and so is silent. */
void uninstall_state_note(const struct context *context, const char *path, const char *original,
                          const char *stripped);
/* Puts the difference back, if the text is still the one noted, and says whether it was. */
bool uninstall_state_restore(const struct context *context, const char *path, struct buffer *text);
void uninstall_state_forget(const struct context *context, const char *path);

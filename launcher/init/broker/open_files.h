/* Finds the files that the sandbox's processes hold open for writing. */
#pragma once

#include <stdbool.h>

typedef void open_file_visitor(void *context, const char *path);

/* A process whose descriptors can't be listed is passed over. False if /proc can't be listed. */
bool open_files_visit(open_file_visitor *visit, void *context);

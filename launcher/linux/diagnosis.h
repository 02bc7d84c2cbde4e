/* Why bubblewrap couldn't make a sandbox on this host, and what to do about it. */
#pragma once

#include "base/error.h"

/* `stderr_text` is what bubblewrap printed. The error has the cause on its first line. */
void diagnosis_of_launch(const char *stderr_text, struct error *error);

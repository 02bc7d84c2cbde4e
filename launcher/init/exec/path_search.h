/* Executes the sandbox's command. */
#pragma once

/* Does what execvp does, but first looks for the program with stat, because each execve that misses
 * costs a trip to the broker and the judge. Returns only on failure, with the cause in errno. */
void path_search_exec(char *const *arguments);

/* The mask keeper hides what the host creates or replaces at a denied path during a run. A mask is
 * a mount on one file, and the kernel detaches it when the host renames another file onto that one.
 * A granted file in a hidden folder is such a mount too, and the keeper makes it follow the host's.
 *
 * The keeper is the init's program, which the host starts a second time at the init's request. It
 * joins the sandbox's mount namespace but not its PID namespace, so the command can't signal or
 * trace it, and it has a session of its own, so it goes on while picket is suspended. It watches
 * each folder that leads to a denied path, and always looks at a folder after the watch is in
 * place, so no change is missed. It talks only to the init (keeper_link.h). */
#pragma once

/* The channel to the init is standard input. */
_Noreturn void mask_keeper_main(void);

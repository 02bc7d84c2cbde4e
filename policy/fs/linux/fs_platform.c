#include "policy/fs/fs_platform.h"

#include <stddef.h>

const struct fs_platform fs_platform = {
    .shows_masked_copies = true,
    .scratch_folders = (const char *const[]){"/tmp", "/dev/shm", NULL},
    .kernel_folders = (const char *const[]){"/dev", "/proc", NULL},
    .always_writable =
        (const char *const[]){"/dev/{null,zero,full,random,urandom,tty,console,ptmx,pts}",
                              "/dev/{stdin,stdout,stderr,fd}", "/proc/{self,thread-self,[0-9]*}",
                              NULL},
    .system_paths =
        (const char *const[]){"/{usr,bin,sbin,lib,lib32,lib64,libx32,etc,opt,sys,snap,nix,gnu}",
                              "/etc/{resolv.conf,localtime}", "/home/linuxbrew/.linuxbrew",
                              "/run/{current-system,opengl-driver}", "/var/lib/ca-certificates",
                              NULL},
    .has_history = true,
};

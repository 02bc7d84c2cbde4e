#include "policy/fs/fs_platform.h"

#include <stddef.h>

/* macOS has no mount namespaces and so no sandbox-private /tmp. The launcher creates a temporary
 * folder for each run instead. */
const struct fs_platform fs_platform = {
    .scratch_folders = (const char *const[]){NULL},
    .kernel_folders = (const char *const[]){"/dev", NULL},
    .always_writable = (const char *const[]){"/dev/{null,zero,random,urandom,tty,dtracehelper}",
                                             "/dev/{stdin,stdout,stderr,fd}", NULL},
    /* Not all of /System, under which the data volume is mounted. */
    .system_paths =
        (const char *const[]){
            "/{usr,bin,sbin,opt,nix,private/etc}",
            "/System/{Library,Cryptexes,iOSSupport,Volumes/Preboot/Cryptexes}",
            "/Library/{Apple,Developer,Frameworks,Java,Perl,Python,Ruby}",
            "/Library/Preferences/{Logging,com.apple.dt.Xcode.plist}", "/Applications/Xcode*.app",
            "/private/var/{select,db/{dyld,mds,timezone,xcode_select_link}}", NULL},
    .shares_loopback = true,
};

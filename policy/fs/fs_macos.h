/* The facts of macOS, as an initializer for a struct fs_platform. They are here and not in darwin/,
 * so that Linux can show the profile that a Mac would get.
 *
 * macOS has no mount namespaces and so no sandbox-private /tmp. The launcher creates a temporary
 * folder for each run instead. */
#pragma once

#include "policy/fs/fs_platform.h"
#include <stddef.h>

/* The system's paths leave out most of /System, under which the data volume is mounted. */
// clang-format off
#define FS_PLATFORM_MACOS { \
    .scratch_folders = (const char *const[]){NULL}, \
    .kernel_folders = (const char *const[]){"/dev", NULL}, \
    .always_writable = (const char *const[]){ \
        "/dev/{null,zero,random,urandom,tty,dtracehelper}", "/dev/{stdin,stdout,stderr,fd}", NULL}, \
    .system_paths = (const char *const[]){ \
        "/{usr,bin,sbin,opt,nix,private/etc}", \
        "/System/{Library,Cryptexes,iOSSupport,Volumes/Preboot/Cryptexes}", \
        "/Library/{Apple,Developer,Frameworks,Java,Perl,Python,Ruby}", \
        "/Library/Preferences/{Logging,com.apple.dt.Xcode.plist}", "/Applications/Xcode*.app", \
        "/private/var/{select,db/{dyld,mds,timezone,xcode_select_link}}", NULL}, \
    .keychain_paths = (const char *const[]){ \
        "/Library/Keychains", "/Library/Preferences/com.apple.security*.plist", NULL}, \
    .ignores_case = true, \
    .shares_loopback = true, \
}
// clang-format on

#include "policy/fs/fs_macos.h"

const struct fs_platform fs_platform = FS_PLATFORM_MACOS;

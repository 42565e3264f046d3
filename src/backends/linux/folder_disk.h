/* Finds the disk that a folder is on, as an inspection names it, and the drives behind that. */
#pragma once

#include "model/folder.h"

/* `folder` has its `path` and `is_shared`, and gets the rest. This touches the folder, so it may
 * block for ever. */
void find_disk_of_folder(folder_info *folder);

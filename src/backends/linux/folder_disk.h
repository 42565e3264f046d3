/* Finds the disk that a folder is on, as an inspection names it, and the drives behind that. */
#pragma once

#include "backends/linux/block_layers.h"
#include "model/folder.h"

/* `folder` has its `path` and `is_shared`, and gets the rest. This touches the folder, so it may
 * block for ever. */
void find_disk_of_folder(folder_info *folder);

/* The block devices behind a folder; none where they are unknown. It too may block. */
block_layers layers_of_folder(const char *path);

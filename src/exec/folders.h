/* Looks at the folders whose storage is to be tested. A mount may hang, so only a worker does. */
#pragma once

#include "exec/supervisor.h"

/* One for each path, whether or not it can be tested. The caller frees the list. */
folder_list find_folders(const supervisor_state *supervisor, const string_list *paths);

/* Inside that worker. */
void serve_folder(const char *path, task_reply *reply);

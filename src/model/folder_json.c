#include "model/folder.h"

SCHEMA(drive_info, FIELD(drive_info, model, "model", 0),
       FIELD(drive_info, controller, "controller", 0), FIELD(drive_info, pci, "pci", 0),
       FIELD(drive_info, size_bytes, "size_bytes", FIELD_WHOLE),
       FIELD(drive_info, is_remote, "remote", 0), FIELD(drive_info, is_rotating, "rotating", 0));

SCHEMA(folder_info, FIELD(folder_info, path, "path", 0), FIELD(folder_info, problem, "problem", 0),
       FIELD(folder_info, device, "device", 0), FIELD(folder_info, layers, "layers", 0),
       FIELD(folder_info, inode, "inode", 0), FIELD(folder_info, held_back, "held_back", 0),
       LIST_FIELD(folder_info, drives, "drives", 0, drive_info),
       FIELD(folder_info, is_refused, "refused", 0), FIELD(folder_info, is_shared, "shared", 0),
       FIELD(folder_info, is_plain, "plain", 0));

SCHEMA(rounds_alone, FIELD(rounds_alone, values, "rounds", 0));

/* How much a test may write without filling its file system. */
#pragma once

#include "backends/storage/folder.h"

/* What this user may still take, within any quota that can be read; infinite where unknown. */
typedef struct {
    double bytes;
    double files;
} storage_room;

typedef struct {
    uint64_t least_bytes, most_bytes; /* equal for a size that the user gave */
    size_t files;
    size_t sharers; /* processes that each want as much of this file system; at least 1 */
} room_request;

/* Sets `*bytes` within the request, or fails as STORAGE_FULL. Where it has the choice it takes at
 * most a quarter of the room, and it always leaves a tenth. */
bool grant_room(storage_room room, room_request wanted, const char *path, uint64_t *bytes,
                storage_fault *fault);

/* The same for the room that the folder has now. */
bool find_room(const storage_folder *folder, room_request wanted, uint64_t *bytes,
               storage_fault *fault);

#include "exec/folders.h"

#include "backends/linux/folder_disk.h"
#include "backends/storage/folder.h"
#include "exec/asking.h"
#include "util/text.h"

#include <stdlib.h>
#include <sys/stat.h>

/* An automounter may take several seconds. */
static const double usual_deadline_seconds = 30;

/* A disk that is full or has errors is for the test itself to report. */
void serve_folder(const char *path, task_reply *reply)
{
    folder_info *found = reply->folder = SCHEMA_NEW(folder_info);
    storage_folder opened = {0};
    storage_fault fault = {0};
    found->path = copy_string(path);
    found->is_refused =
        !storage_folder_open(path, &opened, &fault) && fault.kind == STORAGE_UNTESTABLE;
    found->is_shared = !found->is_refused && opened.type.is_shared;
    struct stat status;
    if (opened.path && fstat(opened.descriptor, &status) == 0) {
        found->inode = format_string("%llu", (unsigned long long)status.st_ino);
    }
    storage_folder_close(&opened);
    properties_free(&fault.figures);
    if (found->is_refused) {
        found->problem = copy_string(fault.problem.message);
        found->device = disk_device_of_path(path);
    } else {
        find_disk_of_folder(found);
        /* ext4 takes all I/O through the page cache where it journals or encrypts the data. */
        found->is_plain = found->is_plain && opened.is_direct;
    }
}

static task_reply *ask_about(const supervisor_state *supervisor, const char *path)
{
    const worker_request request = {.kind = TASK_FOLDER,
                                    .source = path,
                                    .deadline_seconds =
                                        supervisor_deadline(supervisor, usual_deadline_seconds)};
    char *line = SCHEMA_WRITE(worker_request, &request, ONE_LINE);
    child_request program = worker_program(supervisor);
    child_outcome outcome;
    error problem;
    program.input = line;
    program.deadline_seconds = request.deadline_seconds;
    program.cancel_descriptor = supervisor->signals;
    program.may_stick = true;
    task_reply *reply = child_run(&program, &outcome, &problem)
                            ? read_worker_outcome(supervisor, &outcome, request.deadline_seconds)
                            : reply_to_failed_start(supervisor, &problem);
    free(line);
    return reply;
}

folder_list find_folders(const supervisor_state *supervisor, const string_list *paths)
{
    folder_list found = {0};
    LIST_START(&found);
    FOR_EACH (path, paths) {
        task_reply *reply = ask_about(supervisor, *path);
        *LIST_ADD(&found) =
            reply->folder ? SCHEMA_COPY(folder_info, reply->folder)
                          : (folder_info){.path = copy_string(*path),
                                          .problem = format_string("%s could not be looked at: %s",
                                                                   *path, or_empty(reply->reason)),
                                          .device = disk_device_of_path(*path)};
        reply_free(reply);
    }
    return found;
}

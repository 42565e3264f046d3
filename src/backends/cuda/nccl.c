/* Opening NCCL, and making a communicator. */
#include "backends/cuda/nccl.h"

#include "model/gpu.h"
#include "util/alloc.h"
#include "util/file.h"
#include "util/json.h"

#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

bool nccl_open(const char *path, nccl *library, error *problem)
{
    static const char *const names[] = {NCCL_FUNCTIONS(FUNCTION_NAME) NULL};
    return library_open(path, names, ALL_REQUIRED, library, problem);
}

char *nccl_version(const nccl *library)
{
    int version = 0;
    library->ncclGetVersion(&version);
    const int major_unit = version < 10000 ? 1000 : 10000;
    return format_string("%d.%d.%d", version / major_unit, version % major_unit / 100,
                         version % 100);
}

bool nccl_ok(const nccl *library, ncclResult_t code, error *problem)
{
    return code == ncclSuccess ||
           FAIL(problem, ERROR_SYSTEM, "NCCL failed: %s; NCCL_DEBUG_FILE=PATH keeps its log",
                library->ncclGetErrorString(code));
}

/* Only its log says which network NCCL chose. A user who asks for that log keeps it. */
static bool load(communicator *self, const json_t *card, error *problem)
{
    if (self->library.ncclGetVersion) {
        return true;
    }
    self->log = getenv("NCCL_DEBUG_FILE") ? 0 : memfd_create("nccl-log", MFD_CLOEXEC);
    if (self->log > 0) {
        char *path = format_string("/proc/self/fd/%d", self->log);
        setenv("NCCL_DEBUG_FILE", path, 1);
        setenv("NCCL_DEBUG_SUBSYS", "INIT,NET", 1);
        free(path);
    }
    setenv("NCCL_DEBUG", "INFO", self->log > 0);
    return nccl_open(card_library(card, "nccl"), &self->library, problem);
}

json_t *communicator_network(const communicator *self)
{
    static const char lead[] = "Using network ";
    char *text = self->log > 0 ? file_read_system("/proc/self/fd/%d", self->log) : NULL;
    char *name = text ? strstr(text, lead) : NULL;
    if (name) {
        name += strlen(lead);
        name[strcspn(name, "\n")] = '\0';
    }
    json_t *network = json_text(name);
    free(text);
    return network;
}

bool communicator_name(communicator *self, const json_t *card, json_t **name, error *problem)
{
    ncclUniqueId id;
    if (!load(self, card, problem) ||
        !nccl_ok(&self->library, self->library.ncclGetUniqueId(&id), problem)) {
        return false;
    }
    *name = json_array();
    for (size_t i = 0; i < sizeof id.internal; i++) {
        json_array_append_new(*name, json_integer((unsigned char)id.internal[i]));
    }
    return true;
}

static bool open_members(communicator *self, const json_t *seats, error *problem)
{
    self->members = allocate(json_array_size(seats), sizeof *self->members);
    if (json_array_size(seats) == 1) {
        card_bind_process(json_object_get(json_array_get(seats, 0), "card"));
    }
    for (; self->count < json_array_size(seats); self->count++) {
        const json_t *seat = json_array_get(seats, self->count);
        device *opened = NULL;
        if (!device_open("cuda", json_object_get(seat, "card"), &opened, problem)) {
            return false;
        }
        self->members[self->count] =
            (nccl_member){(cuda_gpu *)opened, (size_t)member_integer(seat, "member")};
    }
    return true;
}

bool communicator_join(communicator *self, const json_t *seats, size_t size, const json_t *name,
                       error *problem)
{
    const nccl *library = &self->library;
    ncclUniqueId id;
    for (size_t i = 0; i < sizeof id.internal; i++) {
        id.internal[i] = (char)json_integer_value(json_array_get(name, i));
    }
    if (!load(self, json_object_get(json_array_get(seats, 0), "card"), problem) ||
        !open_members(self, seats, problem)) {
        return false;
    }
    bool ok = nccl_ok(library, library->ncclGroupStart(), problem);
    for (nccl_member *each = self->members; ok && each < self->members + self->count; each++) {
        cuda_enter(each->on);
        ok = nccl_ok(library,
                     library->ncclCommInitRank(&each->among, (int)size, id, (int)each->number),
                     problem);
    }
    return ok && nccl_ok(library, library->ncclGroupEnd(), problem);
}

/* An abort waits for no other member, and all the work is done by now. */
void communicator_close(communicator *self)
{
    for (size_t i = 0; i < self->count; i++) {
        if (self->members[i].among) {
            self->library.ncclCommAbort(self->members[i].among);
        }
    }
    for (size_t i = 0; i < self->count; i++) {
        gpu_release(&self->members[i].on->base, self->members[i].memory);
        cuda_device_ops.close(&self->members[i].on->base.base);
    }
    if (self->log > 0) {
        close(self->log);
    }
    free(self->members);
    free(self->staging);
}

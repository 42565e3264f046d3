#include "plan/folder_cases.h"

#include "util/encoding.h"
#include "util/text.h"

#include <stdlib.h>

/* So that "/data/" and "/data" are one case. The caller frees it. */
static char *without_last_slashes(const char *path)
{
    size_t length = strlen(path);
    while (length > 1 && path[length - 1] == '/') {
        length--;
    }
    return format_string("%.*s", (int)length, path);
}

static string_list allowed_paths(const plan *self)
{
    string_list paths = {0};
    for (size_t i = 0; self->paths && i < self->paths->count; i++) {
        char *path = without_last_slashes(self->paths->items[i]);
        string_list_add_once(&paths, path);
        free(path);
    }
    return paths;
}

string_list paths_left_out(const plan *self)
{
    string_list allowed = allowed_paths(self);
    string_list left = {0};
    FOR_EACH (path, &allowed) {
        if (!string_list_has(&self->wanted_folders, *path)) {
            string_list_add(&left, *path);
        }
    }
    string_list_free(&allowed);
    return left;
}

static folder_case *add_on(folder_case_list *cases, const folder_info *folder,
                           const properties *params)
{
    folder_case *added = LIST_ADD(cases);
    *added = (folder_case){folder, .params = properties_copy(params),
                           .skipped = folder ? copy_string(folder->problem) : NULL,
                           .is_required = true, .takes_floor = true};
    return added;
}

/* What the hosts of a launch have at one path. */
typedef struct {
    size_t hosts, usable, refused;
    const folder_info *shared; /* as the first host that shares it finds it, or NULL */
} folder_count;

/* A host's first rank is its client. */
static const folder_info *folder_of(const participant *each, const char *path)
{
    return each->local_index == 0 ? find_folder(each->folders, path) : NULL;
}

/* A folder that is local where other hosts share it is a mount point with no mount, unless its
 * host is their server. */
static bool lacks_mount(const folder_info *folder, const folder_count *count)
{
    return count->shared && !folder->is_shared && !text_is(folder->inode, count->shared->inode);
}

static folder_count count_folders(const participant_list *all, const char *path)
{
    folder_count count = {0};
    FOR_EACH (each, all) {
        const folder_info *folder = folder_of(each, path);
        if (!count.shared && folder && folder->is_shared) {
            count.shared = folder;
        }
    }
    FOR_EACH (each, all) {
        const folder_info *folder = folder_of(each, path);
        if (folder) {
            count.hosts++;
            count.usable += !folder->problem && !lacks_mount(folder, &count);
            count.refused += folder->is_refused;
        }
    }
    return count;
}

bool check_launch_folders(const participant_list *all, error *problem)
{
    const folder_list *own = all->count > 0 ? all->items[0].folders : NULL;
    for (size_t i = 0; own && i < own->count; i++) {
        const folder_count count = count_folders(all, own->items[i].path);
        if (count.refused == count.hosts) {
            return FAIL(problem, ERROR_INPUT, "%s%s", count.hosts > 1 ? "on every host, " : "",
                        own->items[i].problem);
        }
    }
    return true;
}

static char *why_no_client(const folder_info *folder, const folder_count *count)
{
    if (!folder->problem && lacks_mount(folder, count)) {
        return format_string("%s is on a local disk, and not on the shared file system",
                             folder->path);
    }
    return copy_string(folder->problem);
}

/* Returns the clients that can run. In a check, a host's own run tests its local disks. */
static participant_list add_clients(const plan *self, const properties *params,
                                    const folder_count *count, folder_case_list *cases)
{
    participant_list clients = {0};
    FOR_EACH_MUTABLE (each, &self->participants->cpus) {
        const folder_info *folder = folder_of(each, property_text(params, "path"));
        char *reason = folder ? why_no_client(folder, count) : NULL;
        if (!reason && !(folder && (folder->is_shared || self->mode == PLAN_POOL))) {
            continue;
        }
        *LIST_ADD(cases) =
            (folder_case){folder,
                          {each, 1},
                          properties_copy(params),
                          reason,
                          .lacks_folder = reason && 2 * count->usable >= count->hosts,
                          .is_required = true,
                          .takes_floor = count->hosts == 1};
        if (!reason) {
            *LIST_ADD(&clients) = *each;
        }
    }
    return clients;
}

/* A client's share depends on how many there are, so a floor is for their total. */
static void add_in_launch(plan *self, const properties *params, folder_case_list *cases)
{
    const char *path = property_text(params, "path");
    const folder_count count = count_folders(&self->participants->cpus, path);
    const size_t first = cases->count;
    const participant_list clients = add_clients(self, params, &count, cases);
    *LIST_ADD(&self->link_ends) = clients.items;
    if (count.hosts > 1 && clients.count > 0) {
        folder_case *total = add_on(cases, folder_of(clients.items, path), params);
        total->participants = clients;
        total->is_required = false;
    }
    for (size_t i = first; count.hosts > 1 && i < cases->count; i++) {
        folder_case *each = &cases->items[i];
        property_set(&each->params, CLIENTS_PARAM, scalar_integer((int64_t)clients.count));
        if (!each->is_required) {
            property_set(&each->params, TOTAL_PARAM, scalar_text("total"));
        }
    }
}

/* The leader of a launch answers for a folder that is shared or missing. */
static void add_on_path(plan *self, const properties *params, folder_case_list *cases)
{
    const char *path = property_text(params, "path");
    const folder_info *own = find_folder(self->folders, path);
    string_list_add_once(&self->wanted_folders, path);
    if (self->participants && (self->mode == PLAN_EXCHANGES || self->mode == PLAN_POOL)) {
        add_in_launch(self, params, cases);
    } else if (self->mode != PLAN_NODE || (own && !own->problem && !own->is_shared)) {
        add_on(cases, own, params);
    }
}

/* Nothing is written there, and the run says so. */
static void add_left_out(const plan *self, const properties *params, case_rules rules,
                         folder_case_list *cases)
{
    if (self->mode != PLAN_EXCHANGES) {
        folder_case *added = add_on(cases, NULL, params);
        added->skipped = copy_string("--path does not name that folder");
        added->is_required = rules.required;
    }
}

bool list_folder_cases(plan *self, const properties *params, case_rules rules,
                       folder_case_list *cases, error *problem)
{
    const char *named = property_string(params, "path");
    string_list allowed = allowed_paths(self);
    string_list own = {0};
    if (named) {
        *LIST_ADD(&own) = without_last_slashes(named);
    }
    bool ok = named || allowed.count > 0 || !rules.required ||
              FAIL(problem, ERROR_INPUT, "storage needs a folder to test; give %s",
                   self->paths ? "--path DIR" : "path=DIR");
    const string_list *paths = named ? &own : &allowed;
    properties placed = properties_copy(params);
    for (size_t i = 0; ok && i < paths->count; i++) {
        property_set(&placed, "path", scalar_text(paths->items[i]));
        if (!is_utf8(paths->items[i])) {
            ok = FAIL(problem, ERROR_INPUT,
                      "the name %.400s is not UTF-8; reach that folder through a link",
                      paths->items[i]);
        } else if (self->paths && !string_list_has(&allowed, paths->items[i])) {
            add_left_out(self, &placed, rules, cases);
        } else {
            add_on_path(self, &placed, cases);
        }
    }
    properties_free(&placed);
    string_list_free(&own);
    string_list_free(&allowed);
    return ok;
}

#include "backends/cuda/search.h"

#include "util/alloc.h"
#include "util/child.h"
#include "util/environment.h"
#include "util/file.h"
#include "util/library.h"

#include <glob.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

void cuda_search_free(cuda_search *self)
{
    string_list_free(&self->packages);
}

/* `folder` may hold libraries, a toolkit, wheels, or the wheels' folder "nvidia". */
static char *find_under(const char *folder, const char *file, const char *wheel)
{
    const char *const places[][3] = {{"", "", ""},
                                     {"", "", "lib64/"},
                                     {"", "", "lib/"},
                                     {"nvidia/", "cu13", "/lib/"},
                                     {"nvidia/", wheel, "/lib/"},
                                     {"", "cu13", "/lib/"},
                                     {"", wheel, "/lib/"}};
    char *found = NULL;
    for (size_t i = 0; !found && folder && *folder && i < COUNT_OF(places); i++) {
        char *path =
            format_string("%s/%s%s%s%s", folder, places[i][0], places[i][1], places[i][2], file);
        found = access(path, R_OK) == 0 ? library_path(path) : NULL;
        free(path);
    }
    return found;
}

char *cuda_find_driver_library(const cuda_search *self, const char *file)
{
    char *found = find_under(self->folder, file, "");
    return found ? found : format_string("%s", file);
}

/* Asks Python for its path, since it may be behind a shim, or have packages in the user's home. */
static void add_python_paths(string_list *folders)
{
    char *python = find_program("python3");
    char flag[] = "-c";
    char code[] = "import sys; print('\\n'.join(sys.path))";
    properties variables = safe_python_variables();
    char **environment = environment_with(environ, &variables);
    child_outcome outcome = {0};
    error ignored;
    if (python && child_run(&(child_request){.path = python,
                                             .arguments = (char *[]){python, flag, code, NULL},
                                             .environment = environment,
                                             .input = "",
                                             .deadline_seconds = 10,
                                             .cancel_descriptor = -1},
                            &outcome, &ignored)) {
        for (char *rest = outcome.output; rest;) {
            string_list_add(folders, strsep(&rest, "\n"));
        }
    }
    free(outcome.output);
    environment_free(environment);
    properties_free(&variables);
    free(python);
}

static void add_environment(string_list *folders, const char *variable)
{
    const char *prefix = getenv(variable);
    char *pattern = format_string("%s/lib/python3*/site-packages", prefix ? prefix : "");
    glob_t matches = {0};
    if (prefix && *prefix && glob(pattern, 0, NULL, &matches) == 0) {
        for (size_t i = 0; i < matches.gl_pathc; i++) {
            string_list_add(folders, matches.gl_pathv[i]);
        }
        string_list_add(folders, prefix);
    }
    globfree(&matches);
    free(pattern);
}

static char *find_in_wheels(cuda_search *self, const char *file, const char *wheel)
{
    if (!self->packages.items) {
        LIST_START(&self->packages);
        add_environment(&self->packages, "VIRTUAL_ENV");
        add_environment(&self->packages, "CONDA_PREFIX");
        add_python_paths(&self->packages);
    }
    char *found = NULL;
    for (size_t i = 0; !found && i < self->packages.count; i++) {
        found = find_under(self->packages.items[i], file, wheel);
    }
    return found;
}

/* The wheels come first, since those are the libraries that the user's own jobs run on. */
char *cuda_find_library(cuda_search *self, const char *file, const char *wheel)
{
    if (self->folder) {
        return find_under(self->folder, file, wheel);
    }
    const char *const toolkits[] = {getenv("CUDA_HOME"), getenv("CUDA_PATH"), "/usr/local/cuda"};
    char *found = find_in_wheels(self, file, wheel);
    found = found ? found : library_path(file);
    for (size_t i = 0; !found && i < COUNT_OF(toolkits); i++) {
        found = find_under(toolkits[i], file, wheel);
    }
    return found;
}

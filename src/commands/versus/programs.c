#include "commands/versus/programs.h"

#include "util/alloc.h"
#include "util/file.h"
#include "util/json.h"
#include "util/text.h"

#include <stdlib.h>
#include <string.h>

enum { LONGEST_NAME_BYTES = 60 };

/* A shell leaves a ~ alone when it follows an equals sign. */
static char *find_with_home(const char *name, const char *ending)
{
    const char *home = strncmp(name, "~/", 2) == 0 ? getenv("HOME") : NULL;
    char *whole = format_string("%s%s%s", home ? home : "", home ? name + 1 : name, ending);
    char *found = find_program(whole);
    free(whole);
    return found;
}

bool find_python(const char *given, char **path, error *problem)
{
    *path = find_with_home(given, "");
    *path = *path || !*given ? *path : find_with_home(given, "/bin/python");
    return *path || FAIL(problem, ERROR_INPUT,
                         "'%.300s' is neither a program nor a folder with bin/python", given);
}

char *usual_python(void)
{
    const bool active = getenv("VIRTUAL_ENV") || getenv("CONDA_PREFIX");
    char *made = active ? NULL : find_beside_self("frameworks/bin/python");
    return made ? made : find_program("python3");
}

bool read_named_command(const char *given, char **name, json_t *entrant, error *problem)
{
    const size_t length = strcspn(given, "=");
    if (length == 0 || length > LONGEST_NAME_BYTES || !given[length]) {
        return FAIL(problem, ERROR_INPUT,
                    "write it as NAME=COMMAND, with a name of 1 to %d bytes, not '%.200s'",
                    LONGEST_NAME_BYTES, given);
    }
    json_t *command = text_words(given + length + 1);
    json_object_set_new(entrant, "command", command);
    const char *first = json_string_value(json_array_get(command, 0));
    if (!first) {
        return FAIL(problem, ERROR_INPUT, "the command in '%.200s' %s", given,
                    command ? "is empty" : "leaves a quote open");
    }
    char *path = find_with_home(first, "");
    if (!path) {
        return FAIL(problem, ERROR_INPUT,
                    "'%.300s' is not a program that can be run. No shell reads the command; for "
                    "one, write sh -c '...' sh",
                    first);
    }
    json_array_set_new(command, 0, json_string_nocheck(path));
    free(path);
    char *raw = format_string("%.*s", (int)length, given);
    *name = text_valid(raw);
    free(raw);
    return true;
}

static char *crates_in(const char *folder)
{
    return format_string("%s%s", folder, exists_in(folder, "benchmarks") ? "/benchmarks" : "");
}

bool check_checkout(const char *folder, error *problem)
{
    char *crates = crates_in(folder);
    const bool any = exists_in(crates, "matmul/Cargo.toml") || exists_in(crates, "mlp/Cargo.toml");
    free(crates);
    return any ||
           FAIL(problem, ERROR_INPUT,
                "--hodu: '%.300s' has neither matmul/Cargo.toml nor mlp/Cargo.toml; give the "
                "benchmarks folder of hodu 0.2.4",
                folder);
}

json_t *describe_crate(const char *folder, const char *bin)
{
    char *crates = crates_in(folder);
    char *cargo = find_program("cargo");
    cargo = cargo ? cargo : find_with_home("~/.cargo/bin/cargo", "");
    /* It is started in another folder. Its links stay, since rustup goes by the name it is given.
     */
    char *here = cargo && *cargo != '/' ? realpath(".", NULL) : NULL;
    char *whole = format_string("%s%s%s", here ? here : "", here ? "/" : "", cargo ? cargo : "");
    json_t *entrant =
        json_pack("{ss so ss s[o] ss*}", "protocol", "hodu", "crates", json_string_nocheck(crates),
                  "bin", bin, "command", json_string_nocheck(whole), "missing",
                  cargo ? NULL : "cargo is not on PATH; install Rust, with rustup");
    free(whole);
    free(here);
    free(cargo);
    free(crates);
    return entrant;
}

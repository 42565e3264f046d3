#include "commands/versus/programs.h"

#include "util/file.h"
#include "util/text.h"

#include <stdlib.h>
#include <string.h>

enum { LONGEST_NAME_BYTES = 60 };

/* Expands a leading ~/, which a shell leaves alone after an equals sign. */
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

bool read_named_command(const char *given, contender *into, error *problem)
{
    const size_t length = strcspn(given, "=");
    if (length == 0 || length > LONGEST_NAME_BYTES || !given[length]) {
        return FAIL(problem, ERROR_INPUT,
                    "write it as NAME=COMMAND, with a name of 1 to %d bytes, not '%.200s'",
                    LONGEST_NAME_BYTES, given);
    }
    const bool closed = text_words(given + length + 1, &into->command);
    if (!closed || into->command.count == 0) {
        return FAIL(problem, ERROR_INPUT, "the command in '%.200s' %s", given,
                    closed ? "is empty" : "leaves a quote open");
    }
    const char *first = into->command.items[0];
    char *path = find_with_home(first, "");
    if (!path) {
        return FAIL(problem, ERROR_INPUT,
                    "'%.300s' is not a program that can be run. No shell reads the command; for "
                    "one, write sh -c '...' sh",
                    first);
    }
    replace_string(&into->command.items[0], path);
    free(path);
    char *raw = format_string("%.*s", (int)length, given);
    into->name = text_valid(raw);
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

void describe_crate(const char *folder, const char *bin, contender *into)
{
    char *cargo = find_program("cargo");
    cargo = cargo ? cargo : find_with_home("~/.cargo/bin/cargo", "");
    /* The path must be absolute, because cargo runs in another folder. Symbolic links are kept,
     * because rustup chooses its tool by the name that it was started under. */
    char *here = cargo && *cargo != '/' ? realpath(".", NULL) : NULL;
    *LIST_ADD(&into->command) =
        format_string("%s%s%s", or_empty(here), here ? "/" : "", or_empty(cargo));
    into->protocol = PROTOCOL_HODU;
    into->crates = crates_in(folder);
    into->bin = copy_string(bin);
    into->missing = cargo ? NULL : copy_string("cargo is not on PATH; install Rust, with rustup");
    free(here);
    free(cargo);
}

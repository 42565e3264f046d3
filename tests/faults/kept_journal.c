/* For LD_PRELOAD: a run's journal stays when the run has ended, so that a test can read its plan.
 */
#include <fcntl.h>
#include <string.h>
#include <unistd.h>

/* NOLINTNEXTLINE(readability-inconsistent-declaration-parameter-name) */
int unlink(const char *path)
{
    return strstr(path, "journal.jsonl") ? 0 : unlinkat(AT_FDCWD, path, 0);
}

#include "exec/reply.h"

#include "util/secrets.h"
#include "util/text.h"

#include <signal.h>
#include <stdlib.h>

#define WAS_KILLED " was killed, perhaps because memory ran out"

task_reply *ok_reply(void)
{
    task_reply *reply = SCHEMA_NEW(task_reply);
    reply->status = REPLY_OK;
    return reply;
}

task_reply *failed_reply(reply_status status, const char *reason)
{
    task_reply *reply = SCHEMA_NEW(task_reply);
    reply->status = status;
    reply->reason = reason ? redact_text(reason) : NULL;
    return reply;
}

task_reply *reply_copy(const task_reply *reply)
{
    return SCHEMA_CLONE(task_reply, reply);
}

void reply_free(task_reply *reply)
{
    SCHEMA_DELETE(task_reply, reply);
}

void reply_move(task_reply *place, task_reply *reply)
{
    SCHEMA_FREE(task_reply, place);
    *place = *reply;
    free(reply);
}

task_reply *failure_with_last_words(reply_status status, char *reason, const child_outcome *outcome)
{
    char *tail = redact_text(outcome->error_tail);
    for (char *at = strchr(tail, '\n'); at; at = strchr(at, '\n')) {
        *at = ' ';
    }
    const char *last_words = text_trim(tail);
    char *whole =
        format_string("%s%s%s", reason, *last_words ? "; it last printed: " : "", last_words);
    task_reply *reply = failed_reply(status, whole);
    free(whole);
    free(tail);
    free(reason);
    return reply;
}

static char *describe_ending(const child_outcome *outcome, const char *who, double deadline_seconds)
{
    if (outcome->ending == CHILD_TIMED_OUT) {
        return format_string("no answer within %g s, so %s was stopped", deadline_seconds, who);
    }
    if (outcome->ending == CHILD_FLOODED) {
        return format_string("%s flooded its output, and was stopped", who);
    }
    if (outcome->ending != CHILD_SIGNALLED) {
        return format_string("%s exited with status %d and no result", who, outcome->code);
    }
    return outcome->code == SIGKILL || outcome->code == SIGTERM
               ? format_string("%s" WAS_KILLED, who)
               : format_string("%s crashed with signal %d (%s)", who, outcome->code,
                               strsignal(outcome->code));
}

bool reply_tells_of_kill(const task_reply *reply)
{
    return reply->status == REPLY_ERROR && strstr(or_empty(reply->reason), WAS_KILLED);
}

task_reply *explain_ending(const child_outcome *outcome, const char *who, double deadline_seconds)
{
    return failure_with_last_words(outcome->ending == CHILD_TIMED_OUT ? REPLY_TIMEOUT : REPLY_ERROR,
                                   describe_ending(outcome, who, deadline_seconds), outcome);
}

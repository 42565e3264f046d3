"""Running steps one after another, each under its deadline and all under one limit."""

import functools
import json
import os
import signal
import time
import traceback

import processes
from diagnosis import choose_cases, diagnose
from steps import Step
from trial import OutOfTime, Trial

DIAGNOSIS_SECONDS = 20
LEAST_STEP_SECONDS = 1


def status_of(outcome):
    return "failed" if outcome["failures"] else "not shown" if outcome["gaps"] else "passed"


class Schedule:
    def __init__(self, program, options, output, began):
        self.program, self.options, self.output, self.began = program, options, output, began
        self.outcomes = []
        self.diagnosed = set()
        self.stopped = False
        # A shell may have left us children, such as a `tee` that reads our output.
        self.inherited = processes.descendants(os.getpid())
        processes.adopt_orphans()
        for number in (signal.SIGINT, signal.SIGTERM, signal.SIGHUP):
            if signal.getsignal(number) != signal.SIG_IGN:
                signal.signal(number, self.stop)

    def stop(self, *_):
        self.stopped = True

    def why_cut_short(self):
        return "the run was stopped" if self.stopped else "the run's time was used up"

    def clean_up(self, trial):
        for each in trial.commands:
            processes.end(each.process)
        if stuck := processes.kill_descendants(self.inherited):
            trial.say(f"  SIGKILL did not end the processes {stuck}; they may hold the GPU")
        with (trial.folder / "commands.txt").open("a") as listed:
            for each in trial.commands:
                print(f"{each.stem.name} ended with status {each.process.poll()}", file=listed)

    def attempt(self, step, end):
        deadline_seconds = self.options.deadline or step.deadline_seconds
        now = time.monotonic()
        folder = self.output.records / step.name
        folder.mkdir()
        own_end = now + deadline_seconds
        trial = Trial(
            self.program, self.options, self.output, lambda: self.stopped, folder, min(own_end, end)
        )
        trial.say(f"\n== {step.name}: at {now - self.began:.0f} s, for {trial.end - now:.0f} s")
        try:
            step.perform(trial)
        except OutOfTime as error:
            if self.stopped or end < own_end:
                trial.gaps.append(self.why_cut_short())
            elif error.args:
                trial.gaps.append(f"its {deadline_seconds:g} s ran out in a wait for {error}")
            else:
                trial.failures.append(f"it did not end within {deadline_seconds:g} s")
        except Exception as error:
            trial.say(traceback.format_exc())
            trial.failures.append(f"{type(error).__name__}: {error}")
        self.clean_up(trial)
        return trial

    def conclude(self, name, seconds, failures, gaps):
        outcome = {"step": name, "seconds": round(seconds, 1)}
        outcome |= {"failures": list(dict.fromkeys(failures)), "gaps": list(dict.fromkeys(gaps))}
        self.outcomes.append(outcome | {"status": status_of(outcome)})
        self.output.say(f"{name}: {status_of(outcome)}, after {seconds:.1f} s")
        for reason in (*outcome["failures"], *outcome["gaps"]):
            self.output.say(f"  {reason}")
        (self.output.records / "summary.json").write_text(json.dumps(self.outcomes, indent=1))

    def has_time(self, end):
        return not self.stopped and end - time.monotonic() >= LEAST_STEP_SECONDS

    def run_step(self, step, end):
        if not self.has_time(end):
            self.conclude(step.name, 0, [], [self.why_cut_short()])
            return
        began = time.monotonic()
        trial = self.attempt(step, end)
        self.conclude(step.name, time.monotonic() - began, trial.failures, trial.gaps)
        self.output.save()
        if self.has_time(end) and (cases := choose_cases(trial.bad_cases, self.diagnosed)):
            perform = functools.partial(diagnose, cases=cases)
            self.attempt(Step(f"{step.name}-with-logs", DIAGNOSIS_SECONDS, perform), end)
            self.output.save()

    def run(self, steps):
        """Returns the exit code. Time is kept for the step that reads the GPUs' health."""
        end = self.began + self.options.seconds
        kept_seconds = sum(step.deadline_seconds for step in steps if step.name == "health")
        kept_seconds = min(kept_seconds, self.options.seconds / 2)
        for step in steps:
            self.run_step(step, end if step.name == "health" else end - kept_seconds)
        self.output.say(f"\n== Summary, after {time.monotonic() - self.began:.0f} s")
        for each in self.outcomes:
            reasons = "; ".join([*each["failures"], *each["gaps"]])[:300]
            line = f"{each['step']:12}{each['seconds']:6.1f} s  {each['status']:10} {reasons}"
            self.output.say(line.rstrip())
        cut = [each["step"] for each in self.outcomes if self.why_cut_short() in each["gaps"]]
        if cut:
            self.output.say(f"To finish, run the kit again with --steps {','.join(cut)}")
        statuses = {each["status"] for each in self.outcomes}
        return 1 if "failed" in statuses else 3 if "not shown" in statuses else 0

"""One run: from the captures' paths to the summary."""

import time
from collections.abc import Sequence
from dataclasses import dataclass

from nidsd import _native
from nidsd.captures import Capture
from nidsd.cluster.console import counted, say
from nidsd.cluster.job import Job
from nidsd.cluster.plan import Manifest, Plan, Unit, fingerprint, prepare
from nidsd.cluster.scheduler import Scheduler
from nidsd.cluster.tasks import Outcome, Stream, find_streams
from nidsd.summary import Summary


@dataclass(frozen=True)
class Run:
    job: Job
    rules: _native.Rules
    captures: Sequence[Capture]
    scheduler: Scheduler
    one_stream: bool | None
    shards: int | None
    shows_progress: bool

    def finish(self) -> tuple[Summary, bool]:
        """Does what the folder lacks. Gives the summary of all of it, and whether nothing went wrong."""
        manifest = Manifest.read(self.job.folder)
        listing = fingerprint([self.one_stream, self.job.recipe.settings], [self.captures])
        streams = self._streams(manifest.streams if manifest.listing == listing else None)
        plan = prepare(self.job, manifest, self._units(streams, manifest))
        self._announce(plan)

        outcomes, said, is_whole = list(plan.done), set[str](), True
        for outcome in plan.done:
            _say_remarks(outcome, said)
        if plan.to_do:
            for result in self.scheduler.run(self.job, plan.to_do, shows_progress=self.shows_progress):
                if isinstance(result, str):
                    say(f"error: {result}")
                else:
                    _say_remarks(result, said)
                    outcomes.append(result)
                is_whole &= not isinstance(result, str) and not result["errors"]
        if is_whole:
            manifest.listing, manifest.streams = listing, [[it.name for it in each] for each in streams]
            manifest.write(self.job.folder)
        now = time.monotonic()
        return Summary.total(outcomes, now - (self.scheduler.connected_at or now)), is_whole

    def _streams(self, names: list[list[str]] | None) -> list[Stream]:
        if self.one_stream is False or len(self.captures) == 1:
            return [(capture,) for capture in self.captures]
        if names is None:
            # A worker is likely to be nearer to the files than this process is.
            arguments = (self.job.recipe, tuple(self.captures), self.one_stream)
            names, remarks = self.scheduler.call("looking for rotated captures", find_streams, *arguments)
            for remark in remarks:
                say(remark)
        by_name = {capture.name: capture for capture in self.captures}
        return [tuple(by_name[name] for name in stream) for stream in names]

    def _units(self, streams: list[Stream], manifest: Manifest) -> list[tuple[Unit, int]]:
        """Each with its number of shards."""
        job_key = self.job.key()
        if (sid := self.rules.changing_dataset) is not None:
            say(
                f"warning: sid {sid} has a dataset that rules change, which every capture must see in turn, "
                "so one worker scans them all; --disable such rules to use the others"
            )
            return [(Unit.of(job_key, tuple(streams)), 1)]
        units = [Unit.of(job_key, (stream,)) for stream in streams]
        divisible = {
            unit.name for unit in units if len(unit.captures) > 1 or self.one_stream or (self.shards or 1) > 1
        }
        sid = self.rules.tagging_hosts
        if divisible and sid is not None and self.job.recipe.native_settings().logs("packet"):
            say(
                f"warning: sid {sid} tags hosts, so any flow's packets may be wanted, and no capture is "
                "divided between workers; leave `packet` out of --log to divide them"
            )
            divisible.clear()
        all_bytes = sum(unit.size for unit in units)
        threads = self.scheduler.threads() if divisible - manifest.units.keys() else 1

        def shards(unit: Unit) -> int:
            # Its finished shards are of use only with the same division.
            if entry := manifest.units.get(unit.name):
                return entry.shards
            return (self.shards or unit.fair_shards(all_bytes, threads)) if unit.name in divisible else 1

        return [(unit, shards(unit)) for unit in units]

    def _announce(self, plan: Plan) -> None:
        job_key = self.job.key()
        for is_same_job, cause in ((False, "the rules or settings"), (True, "the captures")):
            if count := sum(len(it.captures) for it in plan.replaced if (it.job == job_key) == is_same_job):
                say(f"{cause} have changed, so the earlier events of {counted(count, 'file')} are replaced")
        if count := sum(len(it.captures) for it in plan.others):
            kept = f"the folder also keeps the events of {counted(count, 'file')} that this run doesn't name"
            is_mixed = any(it.job != job_key for it in plan.others)
            say(f"warning: {kept}, from other rules or settings" if is_mixed else kept)
        done = f", {len(plan.done):,} done by an earlier run" if plan.done else ""
        tasks = counted(len(plan.done) + len(plan.to_do), "task")
        say(f"{counted(len(self.captures), 'file')} in {tasks}{done}")


def _say_remarks(outcome: Outcome, said: set[str]) -> None:
    for kind in ("warning", "error"):
        for line in (f"{kind}: {text}" for text in outcome[f"{kind}s"]):
            if line not in said:
                said.add(line)
                say(line)

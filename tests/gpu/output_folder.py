"""The log and the archive. Both are whole at every moment, since the run may be killed."""

import contextlib
import io
import itertools
import os
import sys
import tarfile
import time

from masking import Mask

LARGEST_ARCHIVE_BYTES = 15 << 20
LARGEST_TEXT_BYTES = 1 << 20
LONGEST_LINE = 2000
SAVE_EVERY_SECONDS = 15


def read_record(path):
    """Of a long text, its start and its end. JSON and tensors are of no use unless whole."""
    size_bytes, half = path.stat().st_size, LARGEST_TEXT_BYTES // 2
    if size_bytes <= LARGEST_TEXT_BYTES or path.suffix in (".json", ".jsonl", ".safetensors"):
        return path.read_bytes()
    with path.open("rb") as file:
        head = file.read(half).rpartition(b"\n")[0]
        file.seek(size_bytes - half)
        return head + b"\n[the middle is left out]\n" + file.read(half).partition(b"\n")[2]


def pack(files):
    packed = io.BytesIO()
    with tarfile.open(fileobj=packed, mode="w:gz", compresslevel=3) as archive:
        for name, data in files.items():
            member = tarfile.TarInfo(name)
            member.size, member.mtime = len(data), int(time.time())
            archive.addfile(member, io.BytesIO(data))
    return packed.getvalue()


class OutputFolder:
    def __init__(self, folder, records):
        """`records` is the folder that the archive holds. An earlier run's files are kept."""
        folder.mkdir(parents=True, exist_ok=True)
        names = (f"gpu-run-{number}" for number in itertools.count(1))
        self.name = next(name for name in names if not any(folder.glob(f"{name}.*")))
        self.log = folder / f"{self.name}.log"
        self.archive = folder / f"{self.name}.tar.gz"
        self.log.touch(exist_ok=False)
        self.records = records
        self.mask = Mask()
        self.saved_at = time.monotonic()

    def say(self, text=""):
        lines = "".join(f"{line[:LONGEST_LINE]}\n" for line in self.mask.apply(text).split("\n"))
        data = lines.encode(errors="replace")
        # The run goes on if either cannot be written, as when nobody reads its output any more.
        with contextlib.suppress(OSError), self.log.open("ab") as log:
            log.write(data)
        with contextlib.suppress(OSError):
            os.write(sys.stdout.fileno(), data)

    def collect(self):
        files = {f"{self.name}/log.txt": self.log.read_bytes()}
        for path in sorted(self.records.rglob("*")):
            # A command that is still running may rename or remove its files.
            with contextlib.suppress(FileNotFoundError, IsADirectoryError):
                data = read_record(path)
                if path.suffix != ".safetensors":
                    data = self.mask.apply(data.decode("latin-1")).encode("latin-1")
                files[f"{self.name}/{path.relative_to(self.records)}"] = data
        return files

    def write_archive(self):
        files = self.collect()
        while len(packed := pack(files)) > LARGEST_ARCHIVE_BYTES:
            largest = max(files, key=lambda name: len(files[name]))
            files[f"{largest}.left-out"] = b"%d bytes did not fit\n" % len(files.pop(largest))
        unfinished = self.archive.with_suffix(".part")
        unfinished.write_bytes(packed)
        unfinished.replace(self.archive)

    def save(self):
        """Returns whether it could."""
        self.saved_at = time.monotonic()
        try:
            self.write_archive()
        except OSError as error:
            self.say(f"cannot write {self.archive}: {error}")
            return False
        return True

    def save_if_due(self):
        if time.monotonic() > self.saved_at + SAVE_EVERY_SECONDS:
            self.save()

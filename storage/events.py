"""Metrics as TensorBoard events."""

import contextlib
import time
from collections.abc import Mapping
from pathlib import Path

from tensorboardX.event_file_writer import EventsWriter
from tensorboardX.proto.event_pb2 import Event, SessionLog
from tensorboardX.summary import scalar

from bonspiel.storage.folders import make_folder
from bonspiel.storage.output_files import naming


class EventFile:
    """Written in the caller's thread. `SummaryWriter` has its own, and hangs once a full disk has killed that."""

    def __init__(self, folder: Path, first_step: int) -> None:
        self._folder = folder
        make_folder(folder)
        with naming(folder):
            self._writer = EventsWriter(str(folder.absolute() / "events"), f".{time.time_ns()}")
            # This tells TensorBoard to forget what an earlier process logged from this step on.
            self._write(step=first_step, session_log=SessionLog(status=SessionLog.START))

    def add(self, step: int, metrics: Mapping[str, float]) -> None:
        with naming(self._folder):
            for name, value in metrics.items():
                tag = name.replace(":", "_").replace("=", "_")
                self._write(step=step, summary=scalar(tag, value))
            self._writer.flush()

    def _write(self, **fields: object) -> None:
        self._writer.write_event(Event(wall_time=time.time(), **fields))

    def close(self) -> None:
        with contextlib.suppress(OSError):  # `add` has already raised it
            self._writer.close()

"""gdb commands for the tasks of a green process, live or in a core: see `help greenshim`.

The tasks come from `greenshim dump`, so the library needs no debug information. To show a task's stack, an
unwinder makes it the caller of the current frame. Nothing in the process is changed.
"""

import json
import os
import re
import shutil
import subprocess
from pathlib import Path
from typing import Any, Iterator, NamedTuple, Optional

import gdb  # type: ignore[import]
import gdb.unwinder  # type: ignore[import]

Json = dict[str, Any]

PREFIX = Path(__file__).resolve().parent.parent.parent


def find_command() -> str:
    """The command that was installed with this script, else the one beside the library, else any."""
    beside = [Path(file.filename).parent for file in gdb.objfiles() if "libgreenshim" in file.filename]
    folders = [PREFIX / "bin", *beside, *os.get_exec_path()]
    command = shutil.which("greenshim", path=os.pathsep.join(map(str, folders)))
    if not command:
        raise gdb.GdbError("The greenshim command is not on PATH.")
    return command


def target_arguments() -> list[str]:
    inferior = gdb.selected_inferior()
    if not inferior.pid:
        raise gdb.GdbError("There is no process or core.")
    if inferior.connection.type == "native":
        return [str(inferior.pid)]
    core = re.search(r"core dump file:\s*`(.*)',", gdb.execute("info target", to_string=True))
    if not core:
        raise gdb.GdbError("Only a local process or a core has tasks to show.")
    return ["--core", core[1]]


def read_tasks() -> list[Json]:
    dump = subprocess.run(
        [find_command(), "dump", "--registers", *target_arguments()], capture_output=True, check=False
    )
    if dump.returncode:
        raise gdb.GdbError(dump.stderr.decode(errors="replace").strip())
    tasks = [task for group in json.loads(dump.stdout)["groups"] for task in group["tasks"]]
    return sorted(tasks, key=lambda task: int(task["tid"]))


def printable(text: str) -> str:
    """Other people's text, with nothing that a terminal would obey or gdb's charset would refuse."""
    shown = "".join(c if c.isprintable() else ascii(c)[1:-1] for c in text)
    return shown.encode(gdb.host_charset(), "backslashreplace").decode(gdb.host_charset())


def describe(task: Json) -> str:
    doing = task["wait"]["text"] if task["wait"] else f"on LWP {task['kernel_tid']}" if task["kernel_tid"] else ""
    return printable(f"{task['tid']:>9}  {task['name']:<15}  {task['state']:<7}  {doing}".rstrip())


class FrameId(NamedTuple):
    sp: Any
    pc: Any


class Graft(gdb.unwinder.Unwinder):  # type: ignore[misc]
    """Unwinds the innermost frame into a task's saved registers, and as a frame filter hides that frame."""

    def __init__(self) -> None:
        super().__init__("greenshim")
        self.registers: dict[str, int] = {}
        self.thread: Any = None
        self.priority = 100
        self.enabled = False

    def __call__(self, pending: Any) -> Any:
        if pending.level() != 0 or gdb.selected_thread() != self.thread:
            return None
        values = {
            name: gdb.Value(value).cast(pending.read_register(name).type) for name, value in self.registers.items()
        }
        info = pending.create_unwind_info(FrameId(values["rsp"] - 8, pending.read_register("rip")))
        for name, value in values.items():
            info.add_saved_register(name, value)
        return info

    def filter(self, frames: Iterator[Any]) -> Iterator[Any]:
        if gdb.selected_thread() != self.thread:
            return frames
        return (frame for frame in frames if frame.inferior_frame().level() >= first_grafted_frame().level())

    def attach(self, registers: dict[str, str]) -> None:
        self.registers = {name: int(value, 16) for name, value in registers.items()}
        self.thread = gdb.selected_thread()
        self.enabled = True
        gdb.invalidate_cached_frames()

    def detach(self, _event: Any = None) -> None:
        if self.enabled:
            self.enabled = False
            gdb.invalidate_cached_frames()


graft = Graft()


def first_grafted_frame() -> Any:
    frame = gdb.newest_frame()
    while frame.type() == gdb.INLINE_FRAME:
        frame = frame.older()
    return frame.older()


def carrier_of(task: Json) -> Optional[Any]:
    threads = gdb.selected_inferior().threads()
    return next((thread for thread in threads if thread.ptid[1] == task["kernel_tid"]), None)


def select(task: Json) -> None:
    graft.detach()
    carrier = carrier_of(task)
    if carrier and task["state"] == "running":
        carrier.switch()
    elif "registers" in task:
        graft.attach(task["registers"])
        first_grafted_frame().select()
    else:
        raise gdb.GdbError(f"Task {task['tid']} has no backtrace: {task.get('caveat')}.")


def find_task(word: str) -> Json:
    for task in read_tasks():
        if word in (str(task["tid"]), task["name"]):
            return task
    raise gdb.GdbError(f"No task has the tid or name '{word}'. Try `greenshim tasks'.")


class Command(gdb.Command):  # type: ignore[misc]
    """Show the tasks (green threads) of a process that runs under greenshim."""

    def __init__(self, name: str, prefix: bool = False) -> None:
        super().__init__(name, gdb.COMMAND_STACK, gdb.COMPLETE_NONE, prefix)


class Tasks(Command):
    """List every task, with its state and what it waits for.
    Usage: greenshim tasks"""

    def invoke(self, _argument: str, _from_tty: bool) -> None:
        tasks = read_tasks()
        print(f"{'TID':>9}  {'NAME':<15}  {'STATE':<7}  WAITING FOR")
        for task in tasks:
            print(describe(task))


class Task(Command):
    """Select a task, so that bt, up, down, info locals and print look at its stack.
    Usage: greenshim task [TID | NAME]
    Without an argument, or when the process resumes, gdb shows the kernel thread again."""

    def invoke(self, argument: str, _from_tty: bool) -> None:
        if argument:
            select(find_task(argument))
        else:
            graft.detach()
        gdb.execute("frame")


class Backtrace(Command):
    """Show the backtrace of one task, or of all.
    Usage: greenshim bt TID | NAME | all [ARGUMENTS OF bt]"""

    def invoke(self, argument: str, _from_tty: bool) -> None:
        word, *options = gdb.string_to_argv(argument) or ["all"]
        thread = gdb.selected_thread()
        for task in read_tasks() if word == "all" else [find_task(word)]:
            print(f"\nTask {describe(task).lstrip()}")
            try:
                select(task)
                gdb.execute(" ".join(["backtrace", *options]))
            finally:
                graft.detach()
                thread.switch()


# The library's own signals: the trap at a system call that is not patched, and the kick.
gdb.execute("handle SIGSYS SIG33 nostop noprint pass", to_string=True)
gdb.unwinder.register_unwinder(None, graft, replace=True)
gdb.frame_filters[graft.name] = graft
gdb.events.cont.connect(graft.detach)
gdb.events.exited.connect(graft.detach)
Command("greenshim", prefix=True)
Tasks("greenshim tasks")
Task("greenshim task")
Backtrace("greenshim bt")

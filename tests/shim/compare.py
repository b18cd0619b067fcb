"""compare.py SITES_PROGRAM LIBRARY FOLDER: judges the patcher's work on a library by objdump's view of it.

Prints the numbers of `syscall` instructions, of those that the patcher found, and of those given a jump.
"""

import re
import subprocess
import sys
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

JUMP_BYTES = 5
SYSCALL_BYTES = 2
STUBS_AT = 1 << 30
MOST_DISPLACED = 27
INSTRUCTION = re.compile(r" *([0-9a-f]+):\t(.*)")
BRANCH = re.compile(r"(?:bnd )?(j\w+|call|loop\w*|xbegin) +(?:0x)?([0-9a-f]+)\b(?: <.*)?$")
RELATIVE = re.compile(r"-?0x[0-9a-f]+\(%rip\)(.*?) *# (?:0x)?([0-9a-f]+).*")


class Site(NamedTuple):
    call: int
    start: int
    stub: int


def output_of(*command: str) -> Iterator[str]:
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True, errors="replace") as process:
        assert process.stdout
        yield from process.stdout
    if process.returncode:
        sys.exit(f"{command[0]} failed")


def disassemble(*arguments: str) -> Iterator[tuple[int, str]]:
    for line in output_of("objdump", "--no-show-raw-insn", *arguments):
        if match := INSTRUCTION.match(line):
            yield int(match[1], 16), match[2].rstrip()


def meaning(instruction: str) -> str:
    """The instruction with absolute addresses, which must not change when it moves."""
    if branch := BRANCH.match(instruction):
        return f"{branch[1]} {branch[2]}"
    return " ".join(RELATIVE.sub(r"[\2]\1", instruction).split())


class Library:
    def __init__(self, path: str, sites: list[Site]) -> None:
        near = {at for site in sites for at in range(site.call - MOST_DISPLACED, site.call + SYSCALL_BYTES)}
        self.calls: set[int] = set()
        self.targets: set[int] = set()
        self.code: dict[int, str] = {}
        for address, instruction in disassemble("-d", path):
            if instruction == "syscall":
                self.calls.add(address)
            if address in near:
                self.code[address] = meaning(instruction)
            if (branch := BRANCH.match(instruction)) and int(branch[2], 16) in near:
                self.targets.add(int(branch[2], 16))


def functions_of(path: str) -> list[range]:
    lines = output_of("readelf", "--debug-dump=no-follow-links", "--debug-dump=frames", path)
    matches = (re.search(r" FDE .* pc=(\w+)\.\.(\w+)", line) for line in lines)
    return [range(int(match[1], 16), int(match[2], 16)) for match in matches if match]


class Stubs:
    def __init__(self, path: Path) -> None:
        self.arguments = ("-D", "-z", "-bbinary", "-mi386:x86-64", f"--adjust-vma={STUBS_AT}", str(path))
        self.code = {at: meaning(text) for at, text in disassemble(*self.arguments)}

    def at(self, address: int) -> str:
        """A branch to a jump among the stubs counts as a branch to where that leads."""
        instruction = self.code.get(address, "nothing")
        if (branch := BRANCH.match(instruction)) and (island := int(branch[2], 16)) >= STUBS_AT:
            _, jump = next(disassemble(f"--start-address={island}", f"--stop-address={island + JUMP_BYTES}",
                                       *self.arguments))
            return meaning(jump).replace("jmp", branch[1])
        return instruction


def faults_of_jump(site: Site, library: Library, stubs: Stubs) -> Iterator[str]:
    if site.start not in library.code:
        yield "the jump begins inside an instruction"
    if site.start + JUMP_BYTES > site.call + SYSCALL_BYTES:
        yield "the jump reaches past the call"
    if library.targets.intersection(range(site.start + 1, site.start + JUMP_BYTES)):
        yield "a branch leads into the jump"
    for offset in range(site.call - site.start):
        original = library.code.get(site.start + offset)
        if original and original != (moved := stubs.at(site.stub + offset)):
            yield f"`{original}` became `{moved}`"
    if stubs.at(site.stub + site.call - site.start) != f"lea [{site.call + SYSCALL_BYTES:x}],%rcx":
        yield "the stub does not resume after the call"


def faults_of(path: str, sites: list[Site], library: Library, stubs_file: Path) -> Iterator[str]:
    found = {site.call for site in sites}
    yield from (f"{call:x}: not a syscall instruction" for call in found - library.calls)
    if missed := library.calls - found:
        functions = functions_of(path)
        yield from (f"{call:x}: missed" for call in missed if any(call in each for each in functions))
    if jumps := [site for site in sites if site.start]:
        stubs = Stubs(stubs_file)
        for site in jumps:
            yield from (f"{site.call:x}: {fault}" for fault in faults_of_jump(site, library, stubs))


def main(program: str, path: str, folder: str) -> None:
    stubs_file = Path(folder) / "stubs"
    lines = output_of(program, path, str(stubs_file))
    sites = [Site(*(int(word, 16) for word in line.split())) for line in lines]
    library = Library(path, sites)
    print(len(library.calls), len(sites), sum(1 for site in sites if site.start))
    sys.exit("\n".join(faults_of(path, sites, library, stubs_file)) or None)


if __name__ == "__main__":
    main(*sys.argv[1:])

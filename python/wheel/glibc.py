"""Lets binaries that were built on Debian 12 load with an older glibc.

They ask for glibc 2.35 and 2.36 only for the four functions below, which can be had without those.
"""

import re
import subprocess
from collections.abc import Iterable
from pathlib import Path
from typing import NamedTuple

# The library that has each one where glibc is older.
PROVIDERS = {
    "hypot": "libm.so.6",
    "hypotf": "libm.so.6",
    "arc4random": "libbsd.so.0",
    "arc4random_buf": "libbsd.so.0",
}
FLOOR = 34
# Fields of four bytes.
VN_FILE, VNA_HASH, VNA_NAME = 4, 0, 8


def read_elf(*arguments: str | Path) -> str:
    return subprocess.check_output(["readelf", "--wide", *arguments], text=True)


class Need(NamedTuple):
    """A version of glibc that a binary asks for, and where its file says so."""

    minor: int
    # The offsets of the library's Elf64_Verneed, and of the version's Elf64_Vernaux.
    library: int
    version: int


def needs_of(binary: Path) -> list[Need]:
    listing = read_elf("--version-info", binary).partition("Version needs section")[2]
    needs = []
    section = library = 0
    for line in listing.splitlines():
        if found := re.search(r"Offset: (\w+)", line):
            section = int(found[1], 16)
        elif found := re.search(r"(\w+): Version: \d+ +File:", line):
            library = section + int(found[1], 16)
        elif found := re.search(r"(\w+): +Name: GLIBC_2\.(\d+)", line):
            needs.append(Need(int(found[2]), library, section + int(found[1], 16)))
    return needs


def forget_late_versions(binary: Path) -> None:
    """The loader checks each listed version, used or not, and patchelf cannot take one off the
    list. So a late one becomes a copy of an early one, of the same library if there is one."""
    needs = needs_of(binary)
    early = [need for need in needs if need.minor <= FLOOR]
    data = bytearray(binary.read_bytes())
    for late in (need for need in needs if need.minor > FLOOR):
        model = next((need for need in early if need.library == late.library), early[0])
        for to, source in (
            (late.library + VN_FILE, model.library + VN_FILE),
            (late.version + VNA_HASH, model.version + VNA_HASH),
            (late.version + VNA_NAME, model.version + VNA_NAME),
        ):
            data[to : to + 4] = data[source : source + 4]
    binary.write_bytes(data)


def lower_floor(binary: Path) -> None:
    used = re.findall(r"UND (\w+)@GLIBC_2\.(\d+)", read_elf("--dyn-syms", binary))
    late = {name for name, minor in used if int(minor) > FLOOR}
    if not late or not late <= PROVIDERS.keys():
        return
    for name in sorted(late):
        subprocess.run(["patchelf", "--clear-symbol-version", name, binary], check=True)
        if f"[{PROVIDERS[name]}]" not in read_elf("--dynamic", binary):
            subprocess.run(["patchelf", "--add-needed", PROVIDERS[name], binary], check=True)
    forget_late_versions(binary)


def floor_of(binaries: Iterable[Path]) -> int:
    """The N of the oldest glibc 2.N that loads them all."""
    return max(need.minor for binary in binaries for need in needs_of(binary))

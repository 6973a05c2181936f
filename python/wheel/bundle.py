"""Gathers a built program and all that it loads into one folder, which runs wherever it is put.

Usage: bundle.py BUILD FOLDER. It is for Debian, whose packages say what each file's licence is.
"""

import platform
import re
import shutil
import subprocess
import sys
from collections.abc import Iterable
from pathlib import Path

from glibc import floor_of, lower_floor

# Each machine with glibc has these.
OF_THE_SYSTEM = re.compile(r"ld-linux.*|lib(c|m|dl|pthread|resolv|rt|gcc_s)\.so.*")
# None for OpenGL: the window does not use it, and would load the machine's drivers for it.
QT_PLUGINS = [
    "iconengines/libqsvgicon.so",
    "imageformats/libqgif.so",
    "imageformats/libqjpeg.so",
    "imageformats/libqsvg.so",
    "platforminputcontexts/libcomposeplatforminputcontextplugin.so",
    "platforminputcontexts/libibusplatforminputcontextplugin.so",
    "platforms/libqoffscreen.so",
    "platforms/libqwayland-generic.so",
    "platforms/libqxcb.so",
    "wayland-decoration-client/libbradient.so",
    "wayland-shell-integration/libxdg-shell.so",
]
FONTS = [
    *(
        Path(f"/usr/share/fonts/opentype/inter/Inter-{style}.otf")
        for style in ("Regular", "Italic", "Medium", "SemiBold", "Bold")
    ),
    # For the signs that Inter lacks, and for code.
    Path("/usr/share/fonts/truetype/dejavu/DejaVuSans.ttf"),
    Path("/usr/share/fonts/truetype/dejavu/DejaVuSansMono.ttf"),
]
# These have only headers, so their code is in the program itself.
COMPILED_IN = [
    "libboost1.74-dev",
    "libcli11-dev",
    "libeigen3-dev",
    "libflatbuffers-dev",
    "nlohmann-json3-dev",
]
# Where NVIDIA's installer and its wheels leave the licence, and where Debian does.
CUDA_LICENCES = [
    "EULA.txt",
    "*/nvidia_cuda_runtime*/licenses/*",
    "share/doc/nvidia-cuda-dev/copyright",
]
SOURCES_NOTE = """\
The wheel carries parts of these packages of Debian, each under the licence in the file of its name.
The texts that those files refer to are in common-licenses/. The libraries can be replaced. They
are changed only in where they look for each other, and in the version of glibc that they ask for.
`apt-get source SOURCE=VERSION` gives their sources.

"""


def output_of(*command: str | Path) -> str:
    return subprocess.run(command, check=True, stdout=subprocess.PIPE, text=True).stdout


def libraries_of(binaries: Iterable[Path]) -> dict[str, Path]:
    listing = output_of("ldd", *binaries)
    if missing := re.findall(r"(\S+) => not found", listing):
        sys.exit(f"These libraries are missing: {', '.join(missing)}")
    found = re.findall(r"(\S+) => (/\S+)", listing)
    return {name: Path(path) for name, path in found if not OF_THE_SYSTEM.fullmatch(name)}


def copy(source: Path, target: Path) -> None:
    target.parent.mkdir(parents=True, exist_ok=True)
    shutil.copyfile(source, target)


def point_at_libraries(binary: Path, folder: Path) -> None:
    up = "../" * len(binary.parent.relative_to(folder).parts)
    # Unlike a RUNPATH, an RPATH goes before LD_LIBRARY_PATH, which may lead to another Qt.
    output_of("patchelf", "--force-rpath", "--set-rpath", f"$ORIGIN/{up}lib", binary)


def packages_of(files: Iterable[Path]) -> set[str]:
    # With a merged /usr, dpkg may know a file under either of its names.
    patterns = ["*" + str(file.resolve()).removeprefix("/usr") for file in files]
    return set(re.findall(r"^[^: ]+", output_of("dpkg-query", "--search", *patterns), re.MULTILINE))


def write_licences(packages: list[str], folder: Path) -> None:
    for package in packages:
        copy(Path("/usr/share/doc", package, "copyright"), folder / package)
    shutil.copytree("/usr/share/common-licenses", folder / "common-licenses")
    row = "${Package}: ${source:Package}=${source:Version}\n"
    table = output_of("dpkg-query", "--show", f"--showformat={row}", *packages)
    (folder / "README").write_text(SOURCES_NOTE + table)


def write_cuda_licence(build: Path, folder: Path) -> None:
    """A build with the CUDA kernels has NVIDIA's runtime linked in."""
    if "cudart_static" not in output_of("ninja", "-C", build, "-t", "commands", "-s", "grapnel"):
        return
    cache = (build / "CMakeCache.txt").read_text()
    # The compiler's own path would not do: it may be a script that lies outside the toolkit.
    toolkit = Path(re.findall(r"^CUDAToolkit_BIN_DIR:\w+=(.*)", cache, re.MULTILINE)[0]).parent
    found = [file for pattern in CUDA_LICENCES for file in toolkit.glob(pattern)]
    if not found:
        sys.exit(f"{toolkit} has no licence to pass on. Build with GRAPNEL_CUDA=OFF.")
    copy(found[0], folder / "cuda-runtime")


def bundle(build: Path, folder: Path) -> None:
    output_of("cmake", "--install", build, "--component", "program", "--strip", "--prefix", folder)
    program = folder / "bin" / "grapnel"
    qt = libraries_of([program])["libQt6Core.so.6"].parent / "qt6"
    binaries = {folder / "plugins" / name: qt / "plugins" / name for name in QT_PLUGINS}
    for name, library in libraries_of([program, *binaries.values()]).items():
        binaries[folder / "lib" / name] = library
    copies = binaries | {folder / "fonts" / font.name: font for font in FONTS}
    for target, source in copies.items():
        copy(source, target)
    for binary in (program, *binaries):
        lower_floor(binary)
        point_at_libraries(binary, folder)
    (program.parent / "qt.conf").write_text("[Paths]\nPrefix = ..\nPlugins = plugins\n")
    copy(Path(__file__).with_name("fonts.conf"), folder / "fonts" / "fonts.conf")

    write_licences(sorted(packages_of(copies.values()) | set(COMPILED_IN)), folder / "licenses")
    write_cuda_licence(build, folder / "licenses")
    floor = floor_of([program, *binaries])
    (folder / "platform.txt").write_text(f"manylinux_2_{floor}_{platform.machine()}\n")


if __name__ == "__main__":
    bundle(Path(sys.argv[1]), Path(sys.argv[2]))

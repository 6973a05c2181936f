#!/usr/bin/env bash
# Installs and packages the build in the folder $1, and tries both copies away from the checkout.
set -euo pipefail

scratch=$(mktemp -d)
trap 'rm -rf "$scratch"' EXIT
cmake --install "$1" --prefix "$scratch/installed" >/dev/null
cpack --config "$1/CPackConfig.cmake" -B "$scratch" >/dev/null
cd "$scratch"
dpkg-deb --extract grapnel_*.deb unpacked
for needed in libqt6widgets6 libgvc6 libdnnl qt6-qpa-plugins; do
  dpkg-deb --field grapnel_*.deb Depends | grep -q "$needed"
done

for prefix in "$scratch/installed" "$scratch/unpacked/usr"; do
  PATH=$prefix/bin:$PATH
  grapnel --version
  grapnel verify --example
  grapnel verify --example=onnx --engine onnxruntime --python "$1/engines/bin/python"
  grapnel render --example -o picture.png
  desktop-file-validate "$prefix/share/applications/grapnel.desktop"
  test -s "$prefix/share/icons/hicolor/scalable/apps/grapnel.svg"
  test -s "$prefix/share/doc/grapnel/lessons/1-layouts.lesson"
  grep -q '^.TH GRAPNEL' "$prefix/share/man/man1/grapnel.1"

  # shellcheck source=resources/desktop/grapnel.bash
  source "$prefix/share/bash-completion/completions/grapnel"
  for typed in "opt:optimize" "optimize --until:--until-step" "render --passes layout-m:layout-minimal"; do
    read -ra COMP_WORDS <<<"grapnel ${typed%:*}"
    COMP_CWORD=$((${#COMP_WORDS[@]} - 1))
    _grapnel
    [[ ${COMPREPLY[*]} == "${typed#*:}" ]]
  done
done

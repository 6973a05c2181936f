#!/usr/bin/env bash
# Installs the wheel $1 in a fresh environment away from the checkout, and runs tests/python/ there.
# The engines of the environment $2 are lent to it, which saves installing them again.
set -euo pipefail

tests=$(realpath "$(dirname "$0")")
scratch=$(mktemp -d)
trap 'rm -rf "$scratch"' EXIT
python=$scratch/environment/bin/python
packages_of() { "$1" -c 'import sysconfig; print(sysconfig.get_path("purelib"))'; }

"$2/bin/python" -m venv --without-pip "$scratch/environment"
"$2/bin/pip" --python "$python" install --quiet --disable-pip-version-check --no-index "$1"
packages_of "$2/bin/python" >"$(packages_of "$python")/engines.pth"
cp -r "$tests/python" "$scratch/tests"
cd "$scratch"
env -i HOME="$scratch" PATH=/usr/bin:/bin "$python" -m unittest discover --buffer -s tests

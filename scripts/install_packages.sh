#!/usr/bin/env bash
# Usage: install_packages.sh GROUP...
# Installs those Debian or Ubuntu packages of the given groups that are missing.
set -euo pipefail

python=${PYTHON:-python3}

# A tool that is already on the PATH, from whatever source, needs no package.
unless_on_path() {
  command -v "$1" >/dev/null || echo "$2"
}

packages_of() {
  case $1 in
    build)
      unless_on_path c++ g++
      unless_on_path cmake cmake
      unless_on_path ninja ninja-build
      unless_on_path pkg-config pkg-config
      echo libcli11-dev libfmt-dev libjpeg-dev libpng-dev libprotozero-dev libzip-dev nlohmann-json3-dev zlib1g-dev
      ;;
    test)
      unless_on_path ccache ccache
      echo libgmock-dev libgtest-dev
      ;;
    lint)
      unless_on_path clang-format clang-format
      unless_on_path clang-tidy clang-tidy
      ;;
    arm)
      unless_on_path aarch64-linux-gnu-g++ g++-aarch64-linux-gnu
      unless_on_path qemu-aarch64 qemu-user
      unless_on_path arm-linux-gnueabihf-g++ g++-arm-linux-gnueabihf
      echo libfmt-dev:arm64 libgtest-dev:arm64 zlib1g-dev:arm64 libfmt-dev:armhf zlib1g-dev:armhf
      ;;
    python-headers)
      "$python" -c 'import os, sysconfig; os.stat(sysconfig.get_path("include") + "/Python.h")' 2>/dev/null || echo python3-dev
      ;;
    deb)
      unless_on_path dpkg-shlibdeps dpkg-dev
      unless_on_path file file
      ;;
    page)
      unless_on_path chromium chromium
      unless_on_path zsh zsh
      unless_on_path fish fish
      ;;
    simde) echo libsimde-dev ;;
    bench) [[ -x /usr/bin/time ]] || echo time ;;
    clang) unless_on_path clang++ clang ;;
    fuzz) echo libclang-rt-dev llvm ;;
    make) unless_on_path make make ;;
    python) unless_on_path "$python" python3 ;;
    venv) "$python" -c 'import ensurepip, venv' 2>/dev/null || echo python3 python3-venv ;;
    *)
      echo "$0: no package group is named '$1'" >&2
      return 2
      ;;
  esac
}

is_installed() {
  dpkg-query --show --showformat='${db:Status-Status}\n' "$1" 2>/dev/null | grep -x installed >/dev/null
}

wanted=()
for group in "$@"; do
  packages=$(packages_of "$group")
  for package in $packages; do
    wanted+=("$package")
  done
done
[[ ${#wanted[@]} -gt 0 ]] || exit 0

if ! command -v apt-get >/dev/null; then
  echo "This is not Debian or Ubuntu, so nothing is installed. Needed are the equivalents of: ${wanted[*]}" >&2
  exit 0
fi

missing=()
for package in "${wanted[@]}"; do
  is_installed "$package" || missing+=("$package")
done
[[ ${#missing[@]} -gt 0 ]] || exit 0

as_root=(env DEBIAN_FRONTEND=noninteractive)
if [[ $(id -u) -ne 0 ]]; then
  if ! command -v sudo >/dev/null; then
    echo "Packages are missing and sudo is not available. As root, run: apt-get install ${missing[*]}" >&2
    exit 1
  fi
  as_root=(sudo "${as_root[@]}")
fi

echo "Installing missing packages: ${missing[*]}" >&2
for architecture in arm64 armhf; do
  if [[ ${missing[*]} == *:$architecture* ]]; then
    "${as_root[@]}" dpkg --add-architecture "$architecture"
  fi
done
# One unreachable third-party source should not stop the install; a package that cannot be had still does.
"${as_root[@]}" apt-get update -qq || echo "Some package lists could not be updated; using those at hand." >&2
"${as_root[@]}" apt-get install -qq --yes --no-install-recommends -o DPkg::Lock::Timeout=300 "${missing[@]}"

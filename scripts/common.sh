# shellcheck shell=bash
# What the scripts share. It moves to the top of the checkout.
set -euo pipefail
cd "$(dirname "${BASH_SOURCE[0]}")/.."

# Installs those of these Debian packages that are missing.
need() {
    local missing=() sudo=() package
    if ! command -v apt-get >/dev/null; then
        echo "This is not Debian, so these are taken to be installed: $*" >&2
        return
    fi
    for package in "$@"; do
        [[ $(dpkg-query -Wf '${db:Status-Status}' "$package" 2>/dev/null) == installed ]] ||
            missing+=("$package")
    done
    ((${#missing[@]})) || return 0
    echo "Installing ${missing[*]}"
    ((EUID == 0)) || sudo=(sudo)
    "${sudo[@]}" apt-get update -qq || true # one unreachable source need not stop the others
    "${sudo[@]}" env DEBIAN_FRONTEND=noninteractive \
        apt-get install -qq --no-install-recommends "${missing[@]}" >/dev/null
}

has_comgr() {
    compgen -G "$1/lib/libamd_comgr.so.[23]" >/dev/null
}

# CMake looks in the same places.
choose_compiler() {
    if has_comgr "${ROCM_PATH:-/opt/rocm}"; then
        echo "Compilers: the comgr of the ROCm in ${ROCM_PATH:-/opt/rocm}, then LLVM 22"
    elif install_conda_package .deps rocm-comgr=6.3.3; then
        echo "Compilers: conda-forge's comgr in .deps, then LLVM 22"
    else
        echo "Compiler: LLVM 22 alone (no ROCm, and no comgr from micromamba)"
    fi
}

# is_at_least VERSION MIN_VERSION
is_at_least() {
    printf '%s\n' "$2" "$1" | sort --check=quiet --version-sort
}

# install_conda_package DIRECTORY PACKAGE: fails if micromamba is not installed.
install_conda_package() {
    [[ ! -d $1/conda-meta ]] || return 0
    command -v micromamba >/dev/null || return
    echo "Installing conda-forge's $2 into $1" >&2
    micromamba create --yes --quiet --prefix "$PWD/$1" --override-channels \
        --channel conda-forge "$2" >&2
}

# install_gcc MAJOR_VERSION: prints the path of conda-forge's GCC, set up for Debian's libraries.
install_gcc() {
    local directory=.toolchain/gcc-$1 triple=x86_64-linux-gnu
    install_conda_package "$directory" "gcc_impl_linux-64=$1" || return
    printf '#!/usr/bin/env bash\nexec %q --sysroot=/ -B/usr/lib/%s -idirafter /usr/include/%s "$@"\n' \
        "$PWD/$directory/bin/x86_64-conda-linux-gnu-gcc" $triple $triple >"$directory/cc"
    chmod +x "$directory/cc"
    echo "$PWD/$directory/cc"
}

require_cmake() {
    local version
    version=$(cmake --version 2>/dev/null | sed -n 's/^cmake version //p') || true
    is_at_least "${version:-0}" 4.4 && return
    echo "ck-jit needs CMake 4.4 or later, but cmake is ${version:+too old: }${version:-missing}" >&2
    install_conda_package .toolchain/cmake cmake=4.4
    PATH=$PWD/.toolchain/cmake/bin:$PATH
}

# A compiler that $CC names is never replaced.
require_c23_compiler() {
    local compiler version
    read -ra compiler <<<"${CC:-cc}"
    "${compiler[@]}" -std=gnu2x -fsyntax-only -x c - <<<'constexpr int one = 1;' 2>/dev/null && return
    version=$("${compiler[@]}" --version 2>/dev/null | sed -n 1p) || true
    echo "ck-jit needs C23, from GCC 13 or Clang 19 on, but ${compiler[*]} is" \
        "${version:+too old: }${version:-missing}" >&2
    [[ -z ${CC:-} ]]
    CC=$(install_gcc 16)
    export CC
}

# configure FOLDER [CMAKE_OPTION]...
configure() {
    local folder=$1 generator=()
    shift
    need gcc g++ libc6-dev git ninja-build pkgconf python3 libxxhash-dev libjansson-dev \
        check llvm-22-dev llvm-22-tools lld-22
    require_cmake
    require_c23_compiler
    choose_compiler
    [[ -e $folder/CMakeCache.txt ]] || generator=(-G Ninja)
    cmake -S . -B "$folder" "${generator[@]}" --log-level=WARNING \
        ${CI:+-DCMAKE_COMPILE_WARNING_AS_ERROR=ON} "$@"
}

# build FOLDER [TARGET]...
build() {
    cmake --build "$1" --parallel "$(nproc)" ${2:+--target "${@:2}"}
}

# run_tests FOLDER [CTEST_OPTION]...
run_tests() {
    ctest --test-dir "$1" --parallel "$(nproc)" --output-on-failure "${@:2}"
}

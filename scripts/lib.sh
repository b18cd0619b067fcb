# shellcheck shell=bash
# Set-up shared by the scripts: source it. Nothing here writes to stdout or reads stdin.

top=$(cd "$(dirname "${BASH_SOURCE[0]}")/.." && pwd)
build=$top/build
strict_build=$build/strict

say() {
    printf '%s: %s\n' "${0##*/}" "$*" >&2
}

# quietly COMMAND...: show the command's output only if it fails.
quietly() {
    local output status=0
    output=$("$@" 2>&1 </dev/null) || status=$?
    if ((status != 0)); then
        printf '%s\n' "$output" >&2
        say "failed: $*"
    fi
    return "$status"
}

# exclusively COMMAND...: run it while no other script is setting up this checkout.
exclusively() {
    mkdir -p "$build"
    {
        flock 9
        "$@" 9>&-
    } 9>"$build/.lock"
}

# packages_of GROUP...
packages_of() {
    awk -v groups=" $* " 'index(groups, " " $1 " ") && NF { print $2 }' "$top/scripts/packages.txt" | sort -u
}

# missing_packages GROUP...
missing_packages() {
    local wanted
    mapfile -t wanted < <(packages_of "$@")
    ((${#wanted[@]} > 0)) || return 0
    comm -23 <(printf '%s\n' "${wanted[@]}") <(
        dpkg-query -Wf '${db:Status-Status} ${Package}\n' "${wanted[@]}" 2>/dev/null |
            sed -n 's/^installed //p' | sort -u
    )
}

install_missing() {
    local missing apt=(env DEBIAN_FRONTEND=noninteractive apt-get -o DPkg::Lock::Timeout=600)
    mapfile -t missing < <(missing_packages "$@")
    ((${#missing[@]} > 0)) || return 0
    say "installing ${missing[*]}"
    if ((EUID != 0)); then
        if ! command -v sudo >/dev/null; then
            say "there is no sudo here: as root, run apt-get install ${missing[*]}"
            return 1
        fi
        apt=(sudo "${apt[@]}")
    fi
    # One unreachable source fails the update, though the others may hold all that is needed.
    quietly "${apt[@]}" update || true
    quietly "${apt[@]}" install -y --no-install-recommends "${missing[@]}"
}

# install_packages GROUP...: install what is missing of these groups of packages.txt.
install_packages() {
    if command -v dpkg-query >/dev/null; then
        exclusively install_missing "$@"
    else
        say "not Debian or Ubuntu: assuming the equivalents of $(packages_of "$@" | xargs)"
    fi
}

# configure_in FOLDER [OPTION...]: a new package may change what configure finds, so it runs again then.
configure_in() (
    mkdir -p "$1"
    cd "$1" || exit
    # Make would regenerate these too, but without installing the helper scripts that a change may need.
    if [[ ! -x $top/configure || $top/configure.ac -nt $top/Makefile.in ||
        $top/Makefile.am -nt $top/Makefile.in ]]; then
        (cd "$top" && quietly autoreconf -i) || exit
    fi
    if [[ ! -f Makefile ]]; then
        say "building in $1"
        # Automake refuses a source path with a space in it, which a relative one avoids.
        quietly "$(realpath --relative-to=. "$top")/configure" "${@:2}"
    elif [[ /var/lib/dpkg/status -nt config.status ]]; then
        quietly ./config.status --recheck
    fi
)

# build_targets MAKE_ARGUMENT...: configure and make in build/.
build_targets() {
    exclusively configure_in "$build" || return
    exclusively quietly make -C "$build" -j"$(nproc)" "$@"
}

# Compile every program with warnings as errors in build/strict/, recording the commands for clang-tidy.
build_strictly() {
    exclusively configure_in "$strict_build" --enable-werror || return
    exclusively quietly bear --append --output "$strict_build/compile_commands.json" -- \
        make -C "$strict_build" -j"$(nproc)" check TESTS= bench-programs
}

# exec_bench_module MODULE [ARGUMENT...]: become a Python module of bench/.
exec_bench_module() {
    PYTHONSAFEPATH=1 PYTHONPATH=$top/bench exec python3 -B -m "$@"
}

# The Debian mirror that this system's apt uses, if any.
apt_mirror() {
    # shellcheck disable=SC2016
    apt-get indextargets --format '$(REPO_URI)' 'Label: Debian' | sed -n 1p
}

# debian_root SUITE: set root to a minimal Debian system, kept in ROOTS (default build/roots).
# It comes from MIRROR, or else from apt's mirror, or else from debootstrap's default.
debian_root() {
    local mirror=${MIRROR:-$(apt_mirror)}
    root=${ROOTS:-$build/roots}/$1
    [[ ! -d $root ]] || return 0
    say "bootstrapping Debian $1 in $root"
    rm -rf --one-file-system "$root.new"
    mkdir -p "$root.new"
    quietly debootstrap --variant=minbase "$1" "$root.new" ${mirror:+"$mirror"} && mv "$root.new" "$root"
}

# in_root ROOT SHARED COMMAND...: run it with ROOT as /, and the folder SHARED as /mnt.
# The mounts end with the command. Not chroot, under which the kernel refuses user namespaces.
in_root() {
    # shellcheck disable=SC2016
    unshare --mount bash -ec '
        mount --bind "$1" "$1"
        mount --bind "$2" "$1/mnt"
        cd "$1"
        for folder in dev proc sys; do mount --rbind "/$folder" "$folder"; done
        pivot_root . .
        umount --lazy .
        cd /
        exec "${@:3}"' in_root "$@"
}

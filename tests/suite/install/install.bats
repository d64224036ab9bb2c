#!/usr/bin/env bats
# make install, uninstall and deb, from a copy of the source and into temporary folders.

load ../../support/helpers

BUILT=$BATS_FILE_TMPDIR/built
INSTALLED=$BATS_FILE_TMPDIR/installed
UNPACKED=$BATS_FILE_TMPDIR/unpacked

FILES='bin/redlock-run
share/bash-completion/completions/redlock-run
share/fish/vendor_completions.d/redlock-run.fish
share/man/man1/redlock-run.1
share/man/man5/redlock-run.conf.5
share/man/man7/redlock-run-recipes.7
share/man/man7/redlock-run-servers.7
share/man/man7/redlock-run.7
share/zsh/site-functions/_redlock-run'

is_sanitized() {
    grep -q __asan_init "$BINARY"
}

# Without what an enclosing make has exported.
make_in() {
    env -i PATH="$PATH" make -s -C "$@"
}

# The folder that it builds in is gone before any test runs; they get a copy, in $BUILT.
setup_file() {
    local source=$BATS_FILE_TMPDIR/source
    ! is_sanitized || return 0
    mkdir -p "$source/tests"
    cp -r "$REPOSITORY"/{Makefile,README.md,src,man,completions} "$source"
    cp "$REPOSITORY/tests/tests.mk" "$source/tests"
    make_in "$source" -j 2 install deb PREFIX="$INSTALLED"
    dpkg-deb --extract "$source"/build/*.deb "$UNPACKED"
    cp -a "$source" "$BUILT"
    rm -r "$source"
}

setup() {
    ! is_sanitized || skip "these tests build their own binary"
    isolate
}

files_in() {
    find "$1" ! -type d -printf '%P\n' | LC_ALL=C sort
}

package_field() {
    dpkg-deb --field "$BUILT"/build/*.deb "$1"
}

assert_runs_once_per_tick() {
    local minute node
    minute=$(date '+%F %H:%M:00')
    start_redis
    for node in first second; do
        with_clock "@$minute" "$1" --cron backup -c "echo $node >>runs"
    done
    assert_equal "$(<runs)" first
    run "$1" --history backup
    assert_says succeeded
}

@test "install puts the program, its manual and its completions under PREFIX" {
    assert_equal "$(files_in "$INSTALLED")" "$FILES"
}

@test "DESTDIR stages the same files under /usr/local, readable by all whatever the umask" {
    umask 077
    make_in "$BUILT" install DESTDIR="$PWD/staging area"
    assert_equal "$(files_in 'staging area' | sed 's|^usr/local/||')" "$FILES"
    assert_equal "$(find 'staging area/usr' -type f ! -perm 644 -printf '%m %f')" '755 redlock-run'
    assert_equal "$(find 'staging area/usr' -type d ! -perm 755)" ''
}

@test "uninstall removes all that install added, and nothing else" {
    for prefix in /usr /opt/locks; do
        mkdir -p "root$prefix/bin"
        : >"root$prefix/bin/neighbour"
        make_in "$BUILT" install DESTDIR="$PWD/root" PREFIX="$prefix"
        assert test -x "root$prefix/bin/redlock-run"
        make_in "$BUILT" uninstall DESTDIR="$PWD/root" PREFIX="$prefix"
        assert_equal "$(files_in "root$prefix")" bin/neighbour
    done
}

@test "install warns when the prefix is not on cron's PATH, and only then" {
    run make_in "$BUILT" install DESTDIR="$PWD"
    assert_status 0
    assert_says warning cron PATH /usr/local/bin/redlock-run
    run make_in "$BUILT" install DESTDIR="$PWD" PREFIX=/usr
    assert_status 0
    assert_silent
}

@test "the installed binary links shared libraries, but for OpenSSL, which it loads on demand" {
    run readelf --dynamic "$INSTALLED/bin/redlock-run"
    assert_says libhiredis.so libjansson.so
    refute_says libssl libcrypto
}

@test "both binaries are hardened" {
    for program in "$INSTALLED/bin/redlock-run" "$UNPACKED/usr/bin/redlock-run"; do
        run readelf --wide --program-headers --dynamic --dyn-syms "$program"
        assert_says GNU_RELRO BIND_NOW __stack_chk_fail printf_chk
        assert_matches 'Flags: NOW PIE'
        assert_matches 'GNU_STACK[ 0x]+RW  '
        refute_says TEXTREL RPATH RUNPATH
    done
}

@test "the package is named for the program's version and this architecture" {
    read -r _ version < <("$UNPACKED/usr/bin/redlock-run" --version)
    assert test -f "$BUILT/build/redlock-run_${version}_$(dpkg --print-architecture).deb"
    assert_equal "$(package_field Version)" "$version"
}

@test "the package holds root's files, where Debian looks for them" {
    assert_equal "$(files_in "$UNPACKED")" 'usr/bin/redlock-run
usr/share/bash-completion/completions/redlock-run
usr/share/doc/redlock-run/README.md
usr/share/doc/redlock-run/changelog.gz
usr/share/fish/vendor_completions.d/redlock-run.fish
usr/share/man/man1/redlock-run.1.gz
usr/share/man/man5/redlock-run.conf.5.gz
usr/share/man/man7/redlock-run-recipes.7.gz
usr/share/man/man7/redlock-run-servers.7.gz
usr/share/man/man7/redlock-run.7.gz
usr/share/zsh/vendor-completions/_redlock-run'
    assert_equal "$(dpkg-deb --contents "$BUILT"/build/*.deb | cut -d' ' -f1,2 | LC_ALL=C sort -u)" \
        "$(printf '%s root/root\n' -rw-r--r-- -rwxr-xr-x drwxr-xr-x)"
}

@test "the package depends on the owners of the libraries it links or loads, and on nothing else" {
    libraries=$(readelf --dynamic "$UNPACKED/usr/bin/redlock-run" | grep -oP 'NEEDED.*\[\K[^]]+')
    assert grep -q hiredis <<<"$libraries"
    owners=$(for library in $libraries libssl.so.3; do
        dpkg-query --search "*/$(gcc -print-multiarch)/$library" | cut -d: -f1
    done | sort -u)
    assert_equal "$(package_field Depends | grep -oP '(^|, )\K[^ ,]+' | sort)" "$owners"
}

@test "the installed binary does its job with the source deleted" {
    assert_runs_once_per_tick "$INSTALLED/bin/redlock-run"
}

@test "the packaged binary does its job with the source deleted" {
    assert_runs_once_per_tick "$UNPACKED/usr/bin/redlock-run"
}

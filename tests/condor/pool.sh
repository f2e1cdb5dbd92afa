#!/usr/bin/env bash
# A real one-machine HTCondor pool on loopback, from Debian 13's packages. Nothing is installed on the host.
#
#   pool.sh start FOLDER    fetch HTCondor into FOLDER if need be, and start it
#   pool.sh stop FOLDER
#
# FOLDER/bin then holds the condor_* commands for this pool. It needs apt-get, dpkg-deb and Debian's archive keyring.
set -euo pipefail
[[ $# == 2 && $1 =~ ^(start|stop)$ ]] || { echo "Usage: $0 start|stop FOLDER" >&2; exit 2; }
mkdir -p "$2"
pool=$(realpath "$2")
root=$pool/root

fetch() {
    local apt=$pool/apt
    mkdir -p "$apt"/{lists,cache/archives}/partial "$root"
    : > "$apt/status"
    echo "deb [signed-by=/usr/share/keyrings/debian-archive-keyring.gpg]" \
        "${DEBIAN_MIRROR:-http://deb.debian.org/debian} trixie main" > "$apt/sources.list"
    local private=(-qq -o "Dir::Etc::SourceList=$apt/sources.list" -o Dir::Etc::SourceParts=- -o "Dir::Cache=$apt/cache"
        -o "Dir::State::Lists=$apt/lists" -o "Dir::State::Status=$apt/status" -o "APT::Sandbox::User=$(id -un)")
    apt-get "${private[@]}" update
    apt-get "${private[@]}" install --yes --download-only --no-install-recommends condor patchelf
    for package in "$apt"/cache/archives/*.deb; do dpkg-deb --extract "$package" "$root"; done
    # The host's C library may be older, so each program is pointed at the one that came with it.
    local loader libraries
    loader=$(echo "$root"/usr/lib/*-linux-gnu/ld-linux*.so.?)
    libraries=$(dirname "$loader"):$root/usr/lib:$root/usr/lib/condor
    for file in "$root"/usr/{bin,sbin,libexec/condor}/condor_* "$root"/usr/lib/lib{condor,classad}*; do
        [[ -L $file || $(head -c 4 "$file" | tail -c 3) != ELF ]] && continue
        "$loader" --library-path "$libraries" "$root/usr/bin/patchelf" --force-rpath --set-rpath "$libraries" "$file"
        [[ $file == */usr/lib/* ]] ||
            "$loader" --library-path "$libraries" "$root/usr/bin/patchelf" --set-interpreter "$loader" "$file"
    done
    touch "$pool/fetched"
}

configure() {
    rm -rf "$pool/local" "$pool/bin"
    mkdir -p "$pool"/local/{log,spool,execute,lock,run,tokens} "$pool/bin"
    cat > "$pool/condor_config" <<END
RELEASE_DIR = $root/usr
LIBEXEC = $root/usr/libexec/condor
LOCAL_DIR = $pool/local
LOCK = \$(LOCAL_DIR)/lock
RUN = \$(LOCAL_DIR)/run
DAEMON_LIST = MASTER COLLECTOR NEGOTIATOR SCHEDD STARTD
CONDOR_HOST = 127.0.0.1
COLLECTOR_HOST = 127.0.0.1:0
USE_SHARED_PORT = False
NETWORK_INTERFACE = 127.0.0.1
BIND_ALL_INTERFACES = False
ENABLE_IPV6 = False
CONDOR_DEVELOPERS = NONE
CONDOR_DEVELOPERS_COLLECTOR = NONE
MAIL = /bin/true
SEC_DEFAULT_AUTHENTICATION = REQUIRED
SEC_DEFAULT_AUTHENTICATION_METHODS = FS IDTOKENS
TRUST_DOMAIN = test-pool
SEC_PASSWORD_DIRECTORY = \$(RUN)
SEC_TOKEN_POOL_SIGNING_KEY_FILE = \$(RUN)/POOL
SEC_TOKEN_DIRECTORY = \$(LOCAL_DIR)/tokens
SEC_TOKEN_SYSTEM_DIRECTORY = \$(SEC_TOKEN_DIRECTORY)
ALLOW_READ = *
ALLOW_WRITE = \$(USERNAME)@*
ALLOW_DAEMON = \$(ALLOW_WRITE) condor@*
ALLOW_NEGOTIATOR = \$(ALLOW_DAEMON)
ALLOW_ADMINISTRATOR = \$(ALLOW_WRITE)
BASE_CGROUP =
JAVA =
ENABLE_URL_TRANSFERS = False
DOCKER =
SINGULARITY =
STARTD_DETECT_GPUS =
RUNBENCHMARKS = False
# bilby_pipe's merge job asks for 16 GB whatever it needs, and the tests start ten jobs together.
NUM_CPUS = 10
MEMORY = 64000
NEGOTIATOR_INTERVAL = 2
NEGOTIATOR_CYCLE_DELAY = 1
NEGOTIATOR_MIN_INTERVAL = 1
SCHEDD_INTERVAL = 2
SCHEDD_MIN_INTERVAL = 1
UPDATE_INTERVAL = 2
DAGMAN_USER_LOG_SCAN_INTERVAL = 1
DAGMAN_STARTUP_CYCLE_DETECT = False
# Otherwise DAGMan refuses logs under the temporary folder.
DAGMAN_USE_STRICT = 0
END
    # HTCondor takes no jobs from root, so root appears to it as another user.
    local as_user=
    [[ $(id -u) != 0 ]] || as_user="unshare --user --map-user=daemon --map-group=daemon"
    for program in "$root"/usr/{bin,sbin}/condor_*; do
        printf '#!/bin/sh\nexport CONDOR_CONFIG=%q PATH=%q:"$PATH"\nexec %s %q "$@"\n' \
            "$pool/condor_config" "$pool/programs" "$as_user" "$program" > "$pool/bin/${program##*/}"
    done
    chmod +x "$pool"/bin/*
    mkdir -p "$pool/programs"
    ln -sf "$root"/usr/{bin,sbin}/condor_* "$pool/programs"
    # Python's htcondor is newer than the pool, and refuses its kind of FS authentication. It reads with a token.
    (
        umask 077
        head -c 48 /dev/urandom | base64 > "$pool/local/run/POOL"
        "$pool/bin/condor_token_create" -identity reader@test-pool -authz READ > "$pool/local/tokens/reader"
    )
}

stop() {
    [[ -f $pool/pid ]] || return 0
    local pid
    pid=$(< "$pool/pid")
    if [[ $(readlink "/proc/$pid/exe") == "$root"/* ]]; then
        kill -QUIT "$pid"
        timeout 60 tail --pid "$pid" --follow --sleep-interval 0.2 /dev/null
    fi
    rm -f "$pool/pid"
}

stop
[[ $1 == start ]] || exit 0
[[ -f $pool/fetched ]] || fetch
configure
"$pool/bin/condor_master" -pidfile "$pool/pid" > "$pool/local/log/start" 2>&1
for _ in {1..60}; do
    slots=$("$pool/bin/condor_status" -constraint HasFileTransfer -af Name 2> /dev/null || true)
    [[ -n $slots ]] && "$pool/bin/condor_q" &> /dev/null && exit 0
    sleep 0.5
done
stop
echo "The pool did not start. See $pool/local/log." >&2
exit 1

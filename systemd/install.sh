#!/bin/sh
# Installs one role on a Debian-like computer, and starts it. Run it again to upgrade, or after changing the folder.
#
#   sudo systemd/install.sh agent|collector|broker FOLDER     FOLDER is from `shoalwatch fleet`
#   sudo systemd/install.sh explorer [FOLDER]                 FOLDER holds its TLS certificate and key
#
# With ROOT set, everything goes below that folder and nothing is started, as for building a card's image. The image
# must have this computer's processor type, and its Python at the same path. Otherwise run this in a chroot of the image.
set -eu
role=${1:-} folder=${2:-} root=${ROOT:-}
root=${root%/}
here=$(cd "$(dirname "$0")" && pwd -P)
python=$root/opt/shoalwatch/bin/python

fail() { echo "Error: $1" >&2; exit 1; }
case $role in
    agent | collector) [ -f "$folder/$role.toml" ] || fail "give the folder that holds $role.toml" ;;
    broker) [ -f "$folder/mosquitto.conf" ] || fail "give the folder that holds mosquitto.conf" ;;
    explorer) [ -z "$folder" ] || [ -d "$folder" ] || fail "$folder is not a folder" ;;
    *) fail "usage: install.sh agent|collector|broker FOLDER, or install.sh explorer [FOLDER]" ;;
esac
[ "$(id -u)" = 0 ] || fail "run this with sudo"
umask 022

is_live() { [ -z "$root" ] && [ -d /run/systemd/system ]; }

# Field 3 of /etc/passwd or /etc/group, which may be an image's.
id_in() { awk -F: -v name="$2" '$1 == name { print $3 }' "$root/etc/$1"; }

# Copies the folder's files so that only this user can read them. What is replaced is kept with a ~ after its name.
place() {
    owner=$(id_in passwd "$1")
    install -d -m 755 "$root$(dirname "$2")"
    install -d -m 500 -o "$owner" "$root$2"
    [ "$folder" -ef "$root$2" ] || cp -RL --backup=simple "$folder/." "$root$2"
    chown -R "$owner" "$root$2"
    chmod -R u+rX,go= "$root$2"
}

install_broker() {
    owner=$(id_in passwd mosquitto)
    [ -n "$owner" ] || fail "there is no user mosquitto; install mosquitto first"
    # Mosquitto's AppArmor profile lets it read the files in conf.d, and no folder of ours.
    install -d "$root/etc/mosquitto/conf.d"
    for file in ca.pem broker.pem broker.key revoked.pem mosquitto.acl; do
        install -m 400 -o "$owner" "$folder/$file" "$root/etc/mosquitto/conf.d/shoalwatch-$file"
    done
    # Debian's own file has already set `persistence`, and may not hear of it twice.
    sed -E -e 's#^((ca|cert|key|crl|acl_)file) .*/(ca.pem|broker.pem|broker.key|revoked.pem|mosquitto.acl)$#\1 /etc/mosquitto/conf.d/shoalwatch-\3#' \
        -e '/^persistence /d' "$folder/mosquitto.conf" >"$root/etc/mosquitto/conf.d/shoalwatch.conf"
    if [ -f "$folder/revoked.json" ] && [ -d "$root/etc/shoalwatch/collector" ]; then
        install -m 400 -o "$(id_in passwd shoalwatch-collector)" "$folder/revoked.json" "$root/etc/shoalwatch/collector/"
    fi
    # A restart, since a reload would leave a revoked device connected.
    if is_live; then systemctl restart mosquitto; fi
}

install_program() {
    extras=
    [ "$role" = agent ] || extras=/.[postgres]
    # phik has no wheel for ARM.
    [ "$role/$(uname -m)" != explorer/x86_64 ] || extras=/.[postgres,study]
    if [ -f "$here/../pyproject.toml" ]; then
        "${PYTHON:-python3}" -m venv "$root/opt/shoalwatch" || fail "install Python 3.11 or later, with python3-venv"
        "$python" -m pip install --quiet --constraint "$here/../constraints.txt" "$here/..$extras"
    fi
    [ -x "$root/opt/shoalwatch/bin/shoalwatch" ] || fail "run this from a clone, or install Shoalwatch in /opt/shoalwatch"
    if [ -n "$root" ]; then # pip has written the image's place on this computer into each script.
        find "$root/opt/shoalwatch/bin" -type f -exec sed -i -E "1,2s#[^ !\"]*(/opt/shoalwatch/bin/python)#\\1#" {} +
    fi
    install -d "$root/usr/local/bin"
    ln -sf /opt/shoalwatch/bin/shoalwatch "$root/usr/local/bin/shoalwatch"
}

as_the_agent() { setpriv --reuid shoalwatch-agent --regid shoalwatch-agent --init-groups "$@"; }

let_the_agent_reach() {
    above=$(dirname "$1")
    [ "$above" = / ] || let_the_agent_reach "$above"
    as_the_agent test -x "$(dirname "$1")" || setfacl -m u:shoalwatch-agent:x "$(dirname "$1")"
}

let_the_agent_read() {
    let_the_agent_reach "$1"
    if ! unreadable=$(as_the_agent find -L "$1" ! -readable -print -quit 2>/dev/null) || [ -n "$unreadable" ]; then
        setfacl -R -m u:shoalwatch-agent:rX "$1"
        find "$1" -type d -exec setfacl -d -m u:shoalwatch-agent:rX {} +
    fi
}

# The unit's sandbox and the file system must both let the agent at the paths in its configuration.
grant_paths() {
    paths=$("$python" -m shoalwatch agent paths --config "$root/etc/shoalwatch/agent/agent.toml")
    drop_in=$root/etc/systemd/system/shoalwatch-agent.service.d/paths.conf
    install -d "$(dirname "$drop_in")"
    echo "# Written by install.sh, from agent.toml." >"$drop_in"
    echo "$paths" | while read -r use path; do
        path=${path#"$root"}
        quoted=$(printf %s "$path" | sed -e 's/%/%%/g' -e 's/[\\"]/\\&/g')
        if [ "$use" = write ]; then
            install -d -m 750 -o "$(id_in passwd shoalwatch-agent)" -g "$(id_in group shoalwatch-agent)" "$root$path"
            chown -R "$(id_in passwd shoalwatch-agent)" "$root$path"
            printf '[Unit]\nRequiresMountsFor="%s"\n[Service]\nReadWritePaths="%s"\n' "$quoted" "$quoted" >>"$drop_in"
        fi
        case $path in /tmp/* | /var/tmp/*) printf '[Service]\nPrivateTmp=no\n' >>"$drop_in" ;; esac
        if [ -z "$root" ] && [ -e "$path" ]; then
            (let_the_agent_read "$path") ||
                echo "Warning: the agent may not be able to read $path. Install the package acl, or mount it readable." >&2
        fi
    done
}

if [ "$role" = broker ]; then
    install_broker
    exit
fi

install_program
group=shoalwatch-master
[ "$role" != agent ] || group=shoalwatch-agent
systemd-sysusers --root="$root/" --inline "g $group" "u shoalwatch-$role -:$group"
[ -z "$folder" ] || place "shoalwatch-$role" "/etc/shoalwatch/$role"
if [ "$role" = agent ]; then
    grant_paths
else
    [ -d "$root/var/lib/shoalwatch-master" ] ||
        install -d -m 2770 -g "$(id_in group shoalwatch-master)" "$root/var/lib/shoalwatch-master"
    # It may hold the database's password. systemd reads it as root.
    [ ! -f "$root/etc/shoalwatch/master.env" ] || chmod 600 "$root/etc/shoalwatch/master.env"
fi
install -D -m 644 -t "$root/etc/systemd/system" "$here/shoalwatch-$role.service"
systemctl --root="$root/" --quiet enable "shoalwatch-$role"

if is_live; then
    systemctl daemon-reload
    systemctl restart "shoalwatch-$role" || fail "it did not start; see: journalctl -u shoalwatch-$role"
    echo "shoalwatch-$role is running."
    [ "$role" != agent ] || echo "Before you leave the site, run: sudo shoalwatch agent check"
fi

#!/bin/sh
# Fills a new folder with all that the image holds. Usage: assemble.sh BINARY FOLDER
set -eu
binary=$1 root=$2
umask 022
mkdir "$root"

install -m 755 "$binary" "$root/herdsman"
for name in machine-controller-manager machine-controller manager; do
  ln -s herdsman "$root/$name"
done

# The C library resolves names by itself, from the files that the container runtime mounts.
libraries=$(ldd "$binary" | grep -o '/[^ ]*')
for library in $libraries; do
  install -D -m 755 "$library" "$root$library"
done
install -D -m 644 /etc/ssl/certs/ca-certificates.crt "$root/etc/ssl/certs/ca-certificates.crt"
install -m 644 "$(dirname "$0")/../../LICENSE" "$root/LICENSE"
echo 'hosts: files dns' > "$root/etc/nsswitch.conf"
echo 'herdsman:x:65532:65532::/:/sbin/nologin' > "$root/etc/passwd"
echo 'herdsman:x:65532:' > "$root/etc/group"

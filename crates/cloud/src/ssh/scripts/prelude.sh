# Goes before every script. Values arrive as arguments, or on standard input if they are secret or large.
set -euo pipefail
umask 077
export LC_ALL=C PATH="$PATH:/usr/local/sbin:/usr/local/bin:/usr/sbin:/sbin"

read -r boot_id </proc/sys/kernel/random/boot_id
state=/root/.herdsman/$boot_id
cause_file=

# Reports a named value. NULs set it apart from whatever a login prints.
emit() { printf '\0%s\0%s' "$1" "$2"; }

# Ends with a cause that people will read, so it must hold no secret.
fail() {
  if [[ $cause_file ]]; then printf '%s\n' "$1" >"$cause_file"; else emit cause "$1"; fi
  exit "${2:-1}"
}

# installimage renames the rescue system, so the name is only one sign.
is_rescue() { [[ -d /root/.oldroot/nfs || -d $state || $(hostname) == rescue ]]; }

expect_boot() { [[ $boot_id == "$1" ]] || fail "the server has booted again" 90; }

expect_rescue() {
  expect_boot "$1"
  is_rescue || fail "this is not the rescue system" 90
}

receive_value() { IFS= read -r -d '' "$1" || fail "the input was cut short"; }

receive_file() {
  local size
  receive_value size
  head -c "$size" >"$1.$$"
  [[ $(wc -c <"$1.$$") == "$size" ]] || fail "the input was cut short"
  chmod 700 "$1.$$"
  mv -f "$1.$$" "$1"
}

# Arguments: boot ID, then WWNs or "all".
expect_rescue "$1"
shift
expect_unstarted install image-command
if [[ $1 == all ]]; then
  mapfile -t wwns < <(list_disks | cut -d ' ' -f 2 | grep .)
  set -- "${wwns[@]}"
fi
find_devices "$@"

# What lies on a disk, as "path type", topmost first.
layers() { lsblk -nrp -o NAME,TYPE "/dev/$1" | tac; }

for device in "${devices[@]}"; do
  declare -A stopped=()
  while read -r path type; do
    [[ ! ${stopped[$path]-} ]] || continue
    stopped[$path]=yes
    case $type in
      lvm | crypt) dmsetup remove "$path" >/dev/null || fail "$path on $device cannot be stopped" ;;
      raid* | linear | md) mdadm --stop "$path" >/dev/null || fail "$path on $device cannot be stopped" ;;
    esac
  done < <(layers "$device")
done
for device in "${devices[@]}"; do
  # Signatures inside partitions would come back with the next partition table of the same shape.
  while read -r path type; do
    if [[ $type == part || $type == disk ]]; then wipefs -af "$path" >/dev/null || fail "$path cannot be wiped"; fi
  done < <(layers "$device")
done

# Lists the disks as "name wwn", in the system's order.
list_disks() {
  local name type wwn
  lsblk -dnr -o NAME,TYPE,WWN | while read -r name type wwn; do
    if [[ $type == disk ]]; then echo "$name $wwn"; fi
  done
}

# Sets `devices` to the present names of the disks with these WWNs. Each must fit exactly one disk.
find_devices() {
  local name wwn
  local -A found=()
  devices=()
  for wwn; do found[$wwn]=0; done
  while read -r name wwn; do
    if [[ $wwn && ${found[$wwn]-} ]]; then
      [[ ${found[$wwn]} == 0 ]] || fail "several disks have the WWN $wwn"
      found[$wwn]=1
      devices+=("$name")
    fi
  done < <(list_disks)
  for wwn; do [[ ${found[$wwn]} == 1 ]] || fail "no disk has the WWN $wwn"; done
}

# Arguments: boot ID, seconds to wait for the disks, their WWNs. It only reads.
expect_rescue "$1"
patience=$2
shift 2

all_present() {
  local wwn disks
  disks=$(list_disks)$'\n'
  for wwn; do [[ $disks == *" $wwn"$'\n'* ]] || return 1; done
}
until all_present "$@" || ((SECONDS >= patience)); do sleep 1; done

emit disks "$(lsblk -Jb -o NAME,TYPE,SIZE,VENDOR,MODEL,SERIAL,WWN,HCTL,ROTA,FSTYPE,UUID)"
while read -r name wwn; do
  [[ $wwn && " $* " == *" $wwn "* ]] || continue
  emit "smart $name" "$(smartctl -H "/dev/$name")"
  # dd reports what it has read so far when it is interrupted.
  emit "read $name" "$(timeout -k 20 -s INT 3 dd "if=/dev/$name" of=/dev/null bs=128k iflag=direct 2>&1)"
done < <(list_disks)
while read -r name type; do
  if [[ $type == part ]]; then emit "files $name" "$(timeout 20 grub-fstest "/dev/$name" ls / | head -c 16384)"; fi
done < <(lsblk -nr -o NAME,TYPE)

emit memory "$(grep MemTotal: /proc/meminfo)"
emit cpu "$(lscpu)"
emit disks "$(lsblk -Jbd -o NAME,TYPE,SIZE,VENDOR,MODEL,SERIAL,WWN,HCTL,ROTA)"
emit addresses "$(ip -j address show)"
for folder in /sys/class/net/*; do
  name=${folder##*/}
  [[ -e $folder/device ]] || continue
  emit "speed $name" "$(cat "$folder/speed")"
  slot=$(ethtool -i "$name" | sed -n 's/^bus-info: //p') || continue
  if [[ $slot ]]; then emit "model $name" "$(lspci -s "$slot")"; fi
done

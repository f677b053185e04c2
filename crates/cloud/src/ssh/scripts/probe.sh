emit hostname "$(hostname)"
emit boot "$boot_id"
is_rescue || exit 0
emit rescue yes
for name in pre-provision download install image-command; do
  read_progress "$name"
  emit "$name" "$progress"
done
if [[ -f /root/output.json ]]; then emit output "$(head -c 65536 /root/output.json)"; fi

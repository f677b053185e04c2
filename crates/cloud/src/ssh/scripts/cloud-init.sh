command -v cloud-init >/dev/null || exit 0
# Its exit code tells errors from warnings differently in different versions, so only the text counts.
emit status "$(cloud-init status)"
if grep -qs SIGTERM /var/log/cloud-init.log; then emit terminated yes; fi

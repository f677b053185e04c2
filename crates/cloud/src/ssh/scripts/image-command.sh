# Arguments: boot ID, the uploaded program's digest, the machine's name, how to name the disks, their WWNs.
# Input: the image's URL, the registry's token, the bootstrap data.
expect_rescue "$1"
program=$state/$2 machine=$3 naming=$4
shift 4
claim_job image-command
expect_unstarted install
receive_value url
receive_value token
receive_file /root/bootstrap.data
cp -f "$program" /root/image-url-command

case $naming in
  cloud) devices=(sda) ;;
  names) find_devices "$@" ;;
  wwns) find_devices "$@"; devices=("$@") ;;
esac

work() {
  OCI_REGISTRY_AUTH_TOKEN=$token /root/image-url-command "$url" /root/bootstrap.data "$machine" "${devices[*]}" \
    >"$command_log" 2>&1 &
  echo $! >"$command_pid"
  wait $! || true
  command_succeeded || fail "$command_cause"
}
detach

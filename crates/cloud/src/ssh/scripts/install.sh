# Arguments: boot ID, the WWNs of the disks. Input: the configuration without drives, the post-install script.
expect_rescue "$1"
shift
claim_job install
expect_unstarted image-command
read_progress download
[[ $progress == none || $progress == succeeded ]] || fail "the image has not been downloaded"
receive_value settings
receive_file /root/post-install.sh

installimage=/root/.oldroot/nfs/install/installimage
[[ -x $installimage ]] || fail "the rescue system has no $installimage"
find_devices "$@"
{
  for index in "${!devices[@]}"; do echo "DRIVE$((index + 1)) /dev/${devices[index]}"; done
  printf %s "$settings"
} >/autosetup

work() {
  # The x skips a countdown. installimage ignores the script's exit code, so the marker must be there too.
  TERM=xterm "$installimage" -a -c /autosetup -x /root/post-install.sh <<<x >"$install_log" 2>&1 &&
    has_marker || fail "$(install_cause)"
}
detach

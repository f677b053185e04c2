# Jobs outlive their connection. Each holds a lock while it runs and leaves its outcome in a file.
# The installers keep their logs where CAPH does, so that either controller can see the other's through.
install_log=/root/installimage-wrapper.sh.log
command_log=/root/image-url-command.log
command_pid=/root/image-url-command.pid

has_marker() { grep -qsF POST_INSTALL_SCRIPT_FINISHED "$install_log" /root/debug.txt; }

# Sets `progress` to none, running, succeeded, or "failed" and the cause.
read_progress() {
  local job=$state/$1
  if [[ -e $job.started ]]; then
    if [[ ! -e $job.outcome ]] && ! flock -ns "$job.lock" true; then
      progress=running
    elif [[ -e $job.outcome ]]; then
      progress=$(<"$job.outcome")
    else
      progress="failed it was killed"
    fi
  elif [[ $1 == install && -e $install_log ]]; then
    read_foreign_install
  elif [[ $1 == image-command && -e $command_pid ]]; then
    read_foreign_command
  else
    progress=none
  fi
}

read_foreign_install() {
  # The brackets keep the pattern from finding itself.
  if grep -qszx '/root/installimage-wrapper[.]sh' /proc/[0-9]*/cmdline; then
    progress=running
  elif has_marker; then
    progress=succeeded
  else
    progress="failed $(install_cause)"
  fi
}

read_foreign_command() {
  if grep -qsaF image-url-command "/proc/$(<"$command_pid")/cmdline"; then
    progress=running
  elif command_succeeded; then
    progress=succeeded
  else
    progress="failed $command_cause"
  fi
}

# Quotes only installimage's own log: the other one holds the output of the user's script.
install_cause() {
  local complaint
  complaint=$(grep -saE -m 1 -o '(ERROR|Post-installation script didn.t).*' /root/debug.txt) || true
  echo "installimage did not finish${complaint:+: $complaint} (see $install_log on the server)"
}

command_succeeded() { [[ $(tail -n 1 "$command_log") == *IMAGE_URL_DONE* ]]; }
command_cause="the last line of $command_log does not say IMAGE_URL_DONE"

# Takes the right to start a job, or ends the script if the job has been started in this boot.
claim_job() {
  job=$state/$1
  mkdir -p "$state"
  exec 8>>"$job.lock"
  flock -n 8 || exit 0
  [[ ! -e $job.started ]] || exit 0
  read_progress "$1"
  [[ $progress == none ]] || exit 0
}

expect_unstarted() {
  local other
  for other; do
    read_progress "$other"
    [[ $progress == none ]] || fail "an installation has been started in this boot"
  done
}

# Runs the function `work` as the claimed job.
detach() {
  : >"$job.started"
  (
    trap '' HUP
    set +e
    cause_file=$job.cause
    (set -e; cd /root; umask 022; work) 8>&-
    status=$?
    if ((status == 0)); then
      echo succeeded
    elif [[ -s $cause_file ]]; then
      echo "failed $(<"$cause_file")"
    else
      echo "failed it ended with exit code $status"
    fi >"$job.draft"
    mv "$job.draft" "$job.outcome"
  ) </dev/null >/dev/null 2>&1 &
}

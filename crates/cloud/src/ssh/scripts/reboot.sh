# Argument: boot ID.
expect_boot "$1"
# The shutdown may end the command itself by a signal.
reboot >/dev/null || (($? > 128)) || fail "the server refuses to reboot"

# Argument: boot ID.
expect_boot "$1"
cloud-init clean --logs >/dev/null || fail "cloud-init cannot clean up"
rm -rf /var/lib/cloud/instances

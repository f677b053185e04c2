# Ends the post-install script, inside the new system, after two lines that set its values in base64.
set -e
seed=/var/lib/cloud/seed/nocloud-net
mkdir -p "$seed"
umask 077
base64 -d <<<"$herdsman_meta_data" >"$seed/meta-data"
base64 -d <<<"$herdsman_user_data" >"$seed/user-data"
# In two parts, so that a shell which echoes this script does not print the marker.
printf 'POST_INSTALL_SCRIPT_%s\n' FINISHED

#!/bin/bash
# Arguments: the image's URL, the file with the bootstrap data, the machine's name, the disks.
set -e
echo '{"message": "writing the image"}' >/root/output.json
# write-system exists only on simulated hosts. The disks are one argument, to be split.
write-system "$3" "$2" $4
echo IMAGE_URL_DONE

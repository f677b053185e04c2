#!/bin/bash
# Stands in for the tool that it is named after, by asking the simulator.
id=tool-$$-$RANDOM
printf '%s\0' "${0##*/}" "$@" >"/sim/out/$id.arguments"
mkfifo "/sim/out/$id.fifo"
exec 3<>"/sim/out/$id.fifo"
echo "call $id" >/proc/1/fd/1
read -r status <&3
[[ $status != real ]] || exec "/bin/${0##*/}" "$@" 3<&-
IFS= read -r -d '' output <"/sim/in/$id.output"
IFS= read -r -d '' errors <"/sim/in/$id.errors"
printf %s "$output"
printf %s "$errors" >&2
exit "$status"
